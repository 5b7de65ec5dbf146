package main

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// A rest is what one side costs while it has nothing to do.
type rest struct {
	requestRate float64
	resident    samples
}

func idle(s *scope) []row {
	window := time.Duration(s.size(30, 10)) * time.Second
	sides := deploy(s, ours, peer)
	for _, d := range sides {
		d.countRequests()
	}
	at := func(count int) (us, them rest) {
		atOnce(s, sides, func(d deployment) string {
			d.Run(cluster.Kubectl, "scale", "deployment", app, fmt.Sprint("--replicas=", count))
			return d.awaitLeader(count)
		})
		both := atOnce(s, sides, func(d deployment) rest { return rest{d.requestRate(window), d.resident()} })
		return both[0], both[1]
	}
	us2, them2 := at(2)
	us, them := at(10)
	us20, them20 := at(20)

	rates := func(from, to rest) string { return figure(from.requestRate) + " → " + figure(to.requestRate) }
	memory := func(r rest) string {
		return fmt.Sprintf("%s (worst %s)", megabytes(r.resident.median()), megabytes(slices.Max(r.resident)))
	}
	return []row{
		row{
			measure: "API requests a second, 10 idle replicas",
			ours:    figure(us.requestRate), peer: figure(them.requestRate), ratio: them.requestRate / us.requestRate,
		}.wanting(5, "5× fewer"),
		{
			measure: "The same from 2 to 20 replicas",
			ours:    rates(us2, us20), peer: rates(them2, them20), ratio: them20.requestRate / us20.requestRate,
			// A window's edge may fall on either side of one renewal.
			target: "flat", met: math.Round((us20.requestRate-us2.requestRate)*window.Seconds()) <= 1,
		},
		{
			measure: "Resident memory of an idle Pod",
			ours:    memory(us), peer: memory(them), ratio: them.resident.median() / us.resident.median(),
		},
	}
}

// countRequests gives the namespace's Pods a FlowSchema of their own, since the API server's counters name no client.
// It leads to the priority level that they had anyway.
func (d deployment) countRequests() {
	all := []string{"*"}
	schemas := d.Client.FlowcontrolV1().FlowSchemas()
	_, err := schemas.Create(d.s.Context(), &flowcontrolv1.FlowSchema{
		ObjectMeta: metav1.ObjectMeta{Name: d.Name},
		Spec: flowcontrolv1.FlowSchemaSpec{
			PriorityLevelConfiguration: flowcontrolv1.PriorityLevelConfigurationReference{Name: "workload-low"},
			Rules: []flowcontrolv1.PolicyRulesWithSubjects{{
				Subjects: []flowcontrolv1.Subject{{
					Kind:           flowcontrolv1.SubjectKindServiceAccount,
					ServiceAccount: &flowcontrolv1.ServiceAccountSubject{Namespace: d.Name, Name: app},
				}},
				ResourceRules:    []flowcontrolv1.ResourcePolicyRule{{Verbs: all, APIGroups: all, Resources: all, Namespaces: all, ClusterScope: true}},
				NonResourceRules: []flowcontrolv1.NonResourcePolicyRule{{Verbs: all, NonResourceURLs: all}},
			}},
		},
	}, metav1.CreateOptions{})
	d.s.must(err)
	d.s.Cleanup(func() { d.s.must(schemas.Delete(context.Background(), d.Name, metav1.DeleteOptions{})) })
}

func (d deployment) requestRate(window time.Duration) float64 {
	counter := regexp.MustCompile(`(?m)^apiserver_flowcontrol_dispatched_requests_total\{flow_schema="` + d.Name + `".*\} (\S+)$`)
	read := func() (count float64, at time.Time) {
		// The counter appears with the first request.
		cluster.Await(d.s, func() error {
			at = time.Now()
			metrics, err := d.Client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(d.s.Context())
			d.s.must(err)
			match := counter.FindSubmatch(metrics)
			if match == nil {
				return fmt.Errorf("the API server has counted no request from %s", d.Name)
			}
			count, err = strconv.ParseFloat(string(match[1]), 64)
			return err
		})
		return count, at
	}
	first, began := read()
	time.Sleep(time.Until(began.Add(window)))
	last, ended := read()
	return (last - first) / ended.Sub(began).Seconds()
}

// resident returns the resident set of each Pod's process, in bytes.
func (d deployment) resident() (sizes samples) {
	const script = `
		pid=$(ctr --namespace k8s.io tasks list | awk -v id="$1" '$1 == id { print $2 }')
		awk '/^VmRSS:/ { print $2 }' "/proc/$pid/status"`
	for _, pod := range d.Pods(app) {
		container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
		kibibytes, err := strconv.ParseFloat(strings.TrimSpace(cluster.Node(pod.Spec.NodeName).Run(d.s, "sh", "-ec", script, "sh", container)), 64)
		d.s.must(err)
		sizes = append(sizes, kibibytes*1024)
	}
	return sizes
}
