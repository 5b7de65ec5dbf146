package main

import (
	"context"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/xihan-app/xihan-app/tests/internal/cluster"
)

// A scope is the cluster.T of one stage, which several goroutines may share.
type scope struct {
	cluster.T
	quick bool

	mu         sync.Mutex
	namespaces []*cluster.Namespace
}

func (s *scope) Cleanup(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.T.Cleanup(f)
}

func (s *scope) Fatalf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.T.Fatalf(format, args...)
}

func (s *scope) must(err error) {
	if err != nil {
		s.Fatalf("%v", err)
	}
}

// size picks a sample count or another measure of effort.
func (s *scope) size(full, quick int) int {
	if s.quick {
		return quick
	}
	return full
}

func (s *scope) newNamespace() *cluster.Namespace {
	ns := cluster.NewNamespace(s, "bench")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.namespaces = append(s.namespaces, ns)
	return ns
}

// awaitPodsGone keeps one stage's Pods from taking CPU time from the next.
func (s *scope) awaitPodsGone() {
	for _, ns := range s.namespaces {
		cluster.Await(s, func() error {
			pods, err := ns.Client.CoreV1().Pods(ns.Name).List(context.Background(), metav1.ListOptions{})
			if err == nil && len(pods.Items) > 0 {
				return fmt.Errorf("namespace %s still has %d Pods", ns.Name, len(pods.Items))
			}
			return err
		})
	}
}

// atOnce calls measure for all inputs concurrently, and returns the results in their order.
func atOnce[In, Out any](s *scope, inputs []In, measure func(In) Out) []Out {
	results, finished := make([]Out, len(inputs)), make([]bool, len(inputs))
	var calls sync.WaitGroup
	for i, input := range inputs {
		calls.Go(func() { results[i], finished[i] = measure(input), true })
	}
	calls.Wait()
	for _, ok := range finished {
		if !ok {
			s.Fatalf("a measurement failed")
		}
	}
	return results
}
