package xihan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/xihan-app/xihan-app/runtime/binding"
	"github.com/xihan-app/xihan-app/runtime/leader/lease"
)

// settings is the section XiHan. Bindings follow a reload; the rest is read once, but checked on each,
// so that a bad edit shows before the next restart.
type settings struct {
	Kernel struct {
		StopTimeoutSeconds seconds
		DrainDelaySeconds  *seconds
	}
	Server struct {
		HTTPPort  uint16  `config:"HttpPort"`
		GRPCPort  uint16  `config:"GrpcPort"`
		AdminPort *uint16 // setting it opens the port
	}
	Scheduling struct {
		Kubernetes             struct{ Lease string }
		LeaseTimeToLiveSeconds int32
		PollIntervalSeconds    seconds
		AllowInProcessElection bool
	}
	Configuration struct{ Kubernetes struct{ ConfigMap string } } // read before the directory, in presentFiles
	Bindings      map[string]binding.Override
}

type seconds float64

func (s seconds) duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

func defaultSettings() settings {
	var s settings
	s.Kernel.StopTimeoutSeconds = 30
	s.Server.HTTPPort = 8080
	s.Server.GRPCPort = 8081
	s.Scheduling.LeaseTimeToLiveSeconds = int32(lease.DefaultTTL.Seconds())
	s.Scheduling.PollIntervalSeconds = seconds(lease.DefaultPoll.Seconds())
	return s
}

func (s settings) Validate() error {
	var problems []error
	stop, delay := s.Kernel.StopTimeoutSeconds, s.Kernel.DrainDelaySeconds
	if stop <= 0 || stop > math.MaxInt32 {
		problems = append(problems, fmt.Errorf("Kernel:StopTimeoutSeconds must be a positive number of seconds, not %v", stop))
	} else if delay != nil && (*delay < 0 || *delay > stop/2) {
		problems = append(problems, fmt.Errorf("Kernel:DrainDelaySeconds must be from 0 to %v, half of StopTimeoutSeconds", stop/2))
	}
	ttl, poll := seconds(s.Scheduling.LeaseTimeToLiveSeconds), s.Scheduling.PollIntervalSeconds
	if ttl < 2 {
		problems = append(problems, errors.New("Scheduling:LeaseTimeToLiveSeconds must be at least 2"))
	} else if poll < 0.01 || poll > ttl {
		problems = append(problems, fmt.Errorf("Scheduling:PollIntervalSeconds must be from 0.01 to %v, the LeaseTimeToLiveSeconds", ttl))
	}
	return errors.Join(problems...)
}

// waitingIn returns the keys that next changes and that only a start reads.
func (s settings) waitingIn(next settings) []string {
	next.Bindings = s.Bindings           // they reload
	next.Configuration = s.Configuration // no restart would read it from the directory
	return differences("XiHan", reflect.ValueOf(s), reflect.ValueOf(next))
}

func differences(key string, a, b reflect.Value) (keys []string) {
	if reflect.DeepEqual(a.Interface(), b.Interface()) {
		return nil
	}
	if a.Kind() != reflect.Struct {
		return []string{key}
	}
	for field, value := range a.Fields() {
		name := cmp.Or(field.Tag.Get("config"), field.Name)
		keys = append(keys, differences(key+":"+name, value, b.FieldByIndex(field.Index))...)
	}
	return keys
}

// drainDelay is how long requests are still served after a signal, while the Pod leaves its Service.
func (s settings) drainDelay(inPod bool) time.Duration {
	switch {
	case s.Kernel.DrainDelaySeconds != nil:
		return s.Kernel.DrainDelaySeconds.duration()
	case inPod:
		return min(5, s.Kernel.StopTimeoutSeconds/3).duration()
	default:
		return 0
	}
}
