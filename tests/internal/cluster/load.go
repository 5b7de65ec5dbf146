package cluster

import (
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/xihan-app/xihan-app/tests/internal/load"
)

// A Load is a Pod that sends POST requests through a Service.
type Load struct {
	ns  *Namespace
	pod string
}

// StartLoad aims load at the first port of a Service in this namespace, and returns once it flows.
func (ns *Namespace) StartLoad(service string, plan load.Plan) *Load {
	ns.t.Helper()
	target, err := ns.Client.CoreV1().Services(ns.Name).Get(ns.t.Context(), service, metav1.GetOptions{})
	must(ns.t, err)
	// A ready Pod is not routed to until kube-proxy has caught up.
	Await(ns.t, func() error { return routed(ns.t, target) })

	planJSON, err := json.Marshal(plan)
	must(ns.t, err)
	app := service + "-load"
	pod, err := ns.Client.CoreV1().Pods(ns.Name).Create(ns.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: app + "-", Labels: map[string]string{appLabel: app}},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers: []corev1.Container{{
				Name:  "load",
				Image: loadImage,
				Args:  []string{net.JoinHostPort(target.Spec.ClusterIP, strconv.Itoa(int(target.Spec.Ports[0].Port))), string(planJSON)},
				ReadinessProbe: &corev1.Probe{
					ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/report", Port: intstr.FromInt(httpPort)}},
					PeriodSeconds: 1,
				},
				SecurityContext: &corev1.SecurityContext{
					RunAsNonRoot:             new(true),
					AllowPrivilegeEscalation: new(false),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
			}},
		},
	}, metav1.CreateOptions{})
	must(ns.t, err)
	ns.AwaitReady(app, 1)
	return &Load{ns: ns, pod: pod.Name}
}

func routed(t T, service *corev1.Service) error {
	t.Helper()
	if !strings.Contains(OnNode(t, "iptables-save", "--table", "nat"), " "+service.Spec.ClusterIP+"/32 ") {
		return fmt.Errorf("the node has no route for Service %s", service.Name)
	}
	return nil
}

// Report returns the outcome so far.
func (l *Load) Report() load.Report {
	l.ns.t.Helper()
	return GetJSON[load.Report](l.ns, l.pod, "/report")
}

// Stop ends the load, waits for the requests in flight and returns the outcome.
func (l *Load) Stop() load.Report {
	l.ns.t.Helper()
	report := GetJSON[load.Report](l.ns, l.pod, "/stop")
	l.ns.Delete(l.pod)
	return report
}
