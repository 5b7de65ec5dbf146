package cluster

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
)

// A Line is one line of a Pod's log.
type Line struct {
	Pod  string
	Text string
	// Time is the line's own, or the container runtime's when the line is not JSON.
	Time time.Time `json:"time"`
	Msg  string    `json:"msg"`
}

// Attr returns a top-level string of a JSON line, or "".
func (l Line) Attr(key string) string {
	var attrs map[string]any
	_ = json.Unmarshal([]byte(l.Text), &attrs)
	value, _ := attrs[key].(string)
	return value
}

// A Recorder keeps what the cluster forgets: the logs and last state of containers that are gone.
type Recorder struct {
	ns      *Namespace
	streams sync.WaitGroup

	mu       sync.Mutex
	pods     map[string]*corev1.Pod
	followed map[string]bool
	// lines is a set, since a stream opened just after a restart repeats the next container's log.
	lines map[Line]bool
}

// Record follows the first container of every Pod in the namespace, now and later. A failed test prints the logs.
func (ns *Namespace) Record() *Recorder {
	r := &Recorder{ns: ns, pods: map[string]*corev1.Pod{}, followed: map[string]bool{}, lines: map[Line]bool{}}
	ctx := ns.t.Context()
	observe := func(object any) {
		if pod, ok := object.(*corev1.Pod); ok {
			r.observe(ctx, pod)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(ns.Client.CoreV1().RESTClient(), "pods", ns.Name, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: observe, UpdateFunc: func(_, pod any) { observe(pod) }, DeleteFunc: observe},
	})
	r.streams.Go(func() { informer.RunWithContext(ctx) })
	ns.t.Cleanup(func() {
		r.streams.Wait()
		if ns.t.Failed() {
			var logs strings.Builder
			for _, line := range r.Lines("") {
				fmt.Fprintln(&logs, line.Pod, line.Text)
			}
			ns.t.Logf("logs:\n%s", &logs)
		}
	})
	return r
}

func (r *Recorder) observe(ctx context.Context, pod *corev1.Pod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pods[pod.Name] = pod
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == pod.Spec.Containers[0].Name && status.State.Waiting == nil && !r.followed[status.ContainerID] {
			r.followed[status.ContainerID] = true
			r.streams.Go(func() { r.follow(ctx, pod.Name, status.Name) })
		}
	}
}

func (r *Recorder) follow(ctx context.Context, pod, container string) {
	options := &corev1.PodLogOptions{Container: container, Follow: true, Timestamps: true}
	stream, err := r.ns.Client.CoreV1().Pods(r.ns.Name).GetLogs(pod, options).Stream(ctx)
	if err != nil {
		r.ns.t.Logf("no log of %s: %v", pod, err)
		return
	}
	defer func() { _ = stream.Close() }()
	for scanner := bufio.NewScanner(stream); scanner.Scan(); {
		stamp, text, _ := strings.Cut(scanner.Text(), " ")
		var line Line
		line.Time, _ = time.Parse(time.RFC3339Nano, stamp)
		_ = json.Unmarshal([]byte(text), &line)
		line.Pod, line.Text, line.Time = pod, text, line.Time.UTC()
		r.mu.Lock()
		r.lines[line] = true
		r.mu.Unlock()
	}
}

// Lines returns a Pod's lines so far in order of time, or every Pod's for "". Given messages, it returns only those.
func (r *Recorder) Lines(pod string, messages ...string) []Line {
	r.mu.Lock()
	lines := slices.Collect(maps.Keys(r.lines))
	r.mu.Unlock()
	lines = slices.DeleteFunc(lines, func(line Line) bool {
		return pod != "" && line.Pod != pod || len(messages) > 0 && !slices.Contains(messages, line.Msg)
	})
	slices.SortFunc(lines, func(a, b Line) int { return a.Time.Compare(b.Time) })
	return lines
}

// Await returns the first line with a message that a Pod, or any Pod for "", logs after a time.
func (r *Recorder) Await(pod, message string, after time.Time) Line {
	r.ns.t.Helper()
	var found Line
	Await(r.ns.t, func() error {
		for _, found = range r.Lines(pod, message) {
			if found.Time.After(after) {
				return nil
			}
		}
		return fmt.Errorf("no %q in the log of %q since %v", message, pod, after)
	})
	return found
}

// AwaitExit waits for the container of a deleted Pod to end, and returns how it did.
func (r *Recorder) AwaitExit(pod string) *corev1.ContainerStateTerminated {
	r.ns.t.Helper()
	var exit *corev1.ContainerStateTerminated
	Await(r.ns.t, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if last := r.pods[pod]; last != nil && len(last.Status.ContainerStatuses) > 0 {
			exit = last.Status.ContainerStatuses[0].State.Terminated
		}
		if exit == nil {
			return fmt.Errorf("%s has not exited", pod)
		}
		return nil
	})
	return exit
}
