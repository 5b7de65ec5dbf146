package cluster

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/xihan-app/xihan-app/tests/internal/load"
)

// Chart values that send every request of the namespace's Traefik to the app. Each is whole lines of YAML.
const (
	ThroughIngress   = "ingress: {enabled: true, className: traefik, hosts: [{paths: [{path: /}]}]}\n"
	ThroughHTTPRoute = "httpRoute: {enabled: true, parentRefs: [{name: traefik}]}\n"
	// H2CBackend makes the Ingress speak HTTP/2 without TLS to the Pods.
	H2CBackend = "service: {annotations: {traefik.ingress.kubernetes.io/service.serversscheme: h2c}}\n"
)

const (
	traefik      = "traefik"
	traefikImage = "localhost/xihan-traefik:dev"
)

var traefikLoaded, gatewayAPIInstalled once

// Traefik is the Ingress controller and the Gateway of one namespace. Its Pod, Service, Gateway and classes are all named traefik.
type Traefik struct {
	// Address is its host and port inside the cluster.
	Address string

	ns *Namespace
}

// StartTraefik runs Traefik on the control plane, with its default timeouts and no retries.
// Call it before installing a route, since it adds the Gateway API kinds.
func (ns *Namespace) StartTraefik() *Traefik {
	ns.t.Helper()
	traefikLoaded.do(func() {
		// Traefik needs the dynamic loader, which ldd lists only for a program that also needs a library.
		files := withLibraries(ns.t, "/bin/sh")
		files["/bin/traefik"] = part(ns.t, "traefik/bin/traefik")
		Image{Name: traefikImage, Entrypoint: []string{"/bin/traefik"}, Files: files, Nodes: []Node{ControlPlane}}.Load(ns.t)
	})
	ns.InstallGatewayAPI()
	ns.apply("traefik.yaml")
	spec := OnControlPlane(corev1.Container{
		Name:  traefik,
		Image: traefikImage,
		Args: []string{
			"--entrypoints.web.address=:8080", "--entrypoints.traefik.address=:8082", "--ping",
			"--providers.kubernetesingress.namespaces=" + ns.Name, "--providers.kubernetesgateway.namespaces=" + ns.Name,
			"--global.checknewversion=false", "--global.sendanonymoususage=false", "--log.nocolor",
		},
		ReadinessProbe: httpProbe("/ping", 8082),
	})
	spec.ServiceAccountName = traefik
	return &Traefik{ns: ns, Address: ns.startPart(traefik, spec) + ":8080"}
}

// Get sends one request through Traefik.
func (p *Traefik) Get(path string) (Response, error) {
	return p.ns.Get(traefik, path)
}

// AwaitRoute waits until Traefik passes requests to the app.
func (p *Traefik) AwaitRoute() {
	p.ns.t.Helper()
	Await(p.ns.t, func() error {
		response, err := p.Get("/health/live")
		if err == nil && response.Status != http.StatusOK {
			return fmt.Errorf("the answer through Traefik is %+v", response)
		}
		return err
	})
}

// StartLoad waits for the route, and then sends load through Traefik.
func (p *Traefik) StartLoad(plan load.Plan) *Load {
	p.ns.t.Helper()
	p.AwaitRoute()
	return p.ns.StartLoad(traefik, plan)
}

// InstallGatewayAPI installs the standard Gateway API kinds, for the whole cluster and for good.
func (ns *Namespace) InstallGatewayAPI() {
	ns.t.Helper()
	gatewayAPIInstalled.do(func() {
		locate := exec.Command("go", "list", "-f", "{{.Module.Dir}}", "sigs.k8s.io/gateway-api/apis/v1")
		locate.Dir = Path("tests")
		definitions := filepath.Join(strings.TrimSpace(Run(ns.t, locate)), "config/crd/standard")
		if _, err := Output(ns.Command(Kubectl, "get", "--filename", definitions, "--output", "name")); err != nil {
			ns.applyGatewayAPI(definitions)
		}
		Await(ns.t, func() error {
			_, err := Output(ns.Command(Kubectl, "get", "gatewayclasses,gateways,httproutes,grpcroutes"))
			return err
		})
	})
}

func (ns *Namespace) applyGatewayAPI(dir string) {
	ns.t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	must(ns.t, err)
	var documents []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(ns.t, err)
		// Kubernetes 1.30 refuses a new CRD whose rule calls isIP.
		documents = append(documents, strings.ReplaceAll(string(text), "!isIP(h)", "true"))
	}
	apply := ns.Command(Kubectl, "apply", "--server-side", "--validate=false", "--filename", "-")
	apply.Stdin = strings.NewReader(strings.Join(documents, "\n---\n"))
	Run(ns.t, apply)
}
