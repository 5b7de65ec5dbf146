package lease_test

import (
	"encoding/json"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/runtime/internal/testkit"
	"github.com/xihan-app/xihan-app/runtime/leader"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
)

// note sets one note under the candidate's latest term.
func (c *candidate) note(t *testing.T, name, value string) error {
	term := *c.term.Load()
	old, _ := term.Notes()
	next := maps.Clone(old)
	next[name] = value
	return term.Swap(t.Context(), old, next)
}

func (c *candidate) token() int64 { return leader.Token((*c.term.Load()).Context()) }

func annotate(api *testkit.API, name, value string) {
	object := api.Get()
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, name, value)
	api.Set(object)
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestNotesReachFollowersAndTheNextTerm(t *testing.T) {
	pair(t, func(t *testing.T, _ *testkit.API, a, b *candidate) {
		require.NoError(t, a.note(t, "xihan.jobs", "kept"))
		synctest.Wait()
		seen, _ := b.Notes()
		assert.Equal(t, leader.Notes{"xihan.jobs": "kept"}, seen)
		a.stop()
		synctest.Wait()
		seen, _ = (*b.term.Load()).Notes()
		assert.Equal(t, leader.Notes{"xihan.jobs": "kept"}, seen)
		assert.Error(t, a.note(t, "xihan.jobs", "late"))
	})
}

func TestLeaderIsWokenByANoteAndCanRemoveIt(t *testing.T) {
	pair(t, func(t *testing.T, api *testkit.API, a, _ *candidate) {
		term, reads := *a.term.Load(), a.link.Count("get")
		_, changed := term.Notes()
		annotate(api, "team", "blue")
		pass(ttl)
		assert.False(t, closed(changed), "neither a renewal nor another annotation is a note")
		annotate(api, "xihan.run", "invoices")
		synctest.Wait()
		assert.True(t, closed(changed))

		old, _ := term.Notes()
		assert.Equal(t, leader.Notes{"xihan.run": "invoices"}, old)
		require.NoError(t, term.Swap(t.Context(), old, leader.Notes{"xihan.jobs": "running"}))
		assert.Equal(t, map[string]string{"team": "blue", "xihan.jobs": "running"}, api.Get().Annotations)
		assert.Equal(t, reads, a.link.Count("get"), "the watch spared it a conflict")
	})
}

func TestUnseenEditIsNotOverwritten(t *testing.T) {
	pair(t, func(t *testing.T, api *testkit.API, a, _ *candidate) {
		a.link.Always(testkit.Fate{Silent: func() bool { return true }})
		annotate(api, "xihan.jobs", "theirs")
		assert.ErrorIs(t, a.note(t, "xihan.jobs", "ours"), leader.ErrEdited)
		seen, _ := a.Notes()
		assert.Equal(t, leader.Notes{"xihan.jobs": "theirs"}, seen)
		pass(ttl)
		assert.Equal(t, "theirs", api.Get().Annotations["xihan.jobs"])
		assert.EqualValues(t, 1, a.terms.Load())
	})
}

func TestSwapWhoseReplyIsLostIsStoredOnce(t *testing.T) {
	for name, edit := range map[string]string{"edited further": "theirs", "edited back": "before"} {
		t.Run(name, func(t *testing.T) {
			pair(t, func(t *testing.T, api *testkit.API, a, _ *candidate) {
				require.NoError(t, a.note(t, "xihan.jobs", "before"))
				a.link.Always(testkit.Fate{ReplyLost: true, Silent: func() bool { return true }})
				time.AfterFunc(time.Second, func() {
					assert.Equal(t, "ours", api.Get().Annotations["xihan.jobs"])
					annotate(api, "xihan.jobs", edit)
					synctest.Wait()
					a.link.Set(nil)
				})
				require.NoError(t, a.note(t, "xihan.jobs", "ours"))
				pass(ttl)
				assert.Equal(t, edit, api.Get().Annotations["xihan.jobs"])
			})
		})
	}
}

func TestSwapFailsIfTheServerDropsTheNote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := stand(t, &testkit.API{Admit: func(_, written *testkit.Object) { written.Annotations = nil }}, "a")
		assert.ErrorContains(t, a.note(t, "xihan.jobs", "{}"), "mutating")
	})
}

func TestSwapsCountAsRenewals(t *testing.T) {
	pair(t, func(t *testing.T, _ *testkit.API, a, _ *candidate) {
		for range 6 {
			require.NoError(t, a.note(t, "xihan.jobs", "running"))
			pass(instant)
			require.NoError(t, a.note(t, "xihan.jobs", "finished"))
			pass(10*time.Second - instant)
		}
		assert.Equal(t, 6*6, a.link.Count("update"))
	})
}

func TestFieldsOfALaterKubernetesAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &testkit.API{}
		api.Set(&testkit.Object{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"keep"}}, Spec: []byte(`{"novel":{"size":9007199254740993}}`)})
		a := stand(t, api, "a")
		pass(ttl)
		a.stop()
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(api.Get().Spec, &fields))
		assert.Equal(t, `{"size":9007199254740993}`, string(fields["novel"]))
		assert.Equal(t, []string{"keep"}, api.Get().Finalizers)
	})
}

func TestTokenRisesWithEveryTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &testkit.API{}
		a := stand(t, api, "a")
		first := a.token()
		assert.Positive(t, first)
		pass(ttl)
		assert.Equal(t, first, a.token(), "a renewal keeps it")

		b := stand(t, api, "b", func(_ *candidate, o *lease.Options) {
			o.Now = func() time.Time { return time.Now().AddDate(-1, 0, 0) }
		})
		a.stop()
		synctest.Wait()
		assert.Greater(t, b.token(), first, "on a clock that is a year behind")

		b.stop()
		api.Set(nil)
		assert.Greater(t, stand(t, api, "c").token(), b.token(), "in a process that never saw the deleted Lease")
	})
}

func TestFieldTrackingIsTurnedOffUnlessSomeoneAppliesTheLease(t *testing.T) {
	for operation, want := range map[metav1.ManagedFieldsOperationType][]metav1.ManagedFieldsEntry{
		metav1.ManagedFieldsOperationUpdate: {{}},
		metav1.ManagedFieldsOperationApply:  nil, // the API server then keeps what it has
	} {
		t.Run(string(operation), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &testkit.API{}
				api.Set(&testkit.Object{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Operation: operation}}}})
				stand(t, api, "a")
				assert.Equal(t, want, api.Get().ManagedFields)
			})
		})
	}
}
