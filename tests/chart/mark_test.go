package chart_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

const (
	markKey      = ".pod-template"
	markVariable = "XIHAN_POD_TEMPLATE"
)

// markOf returns the mark that the ConfigMap and the app agree on.
func markOf(t *testing.T, overlay string) string {
	t.Helper()
	out := render(t, input{Values: someConfig, Overlay: overlay})
	mark := environment(out.container(t))[markVariable]
	for _, configMap := range all[*corev1.ConfigMap](out) {
		require.Equal(t, mark, configMap.Data[markKey])
	}
	return mark
}

func TestTheMarkChangesWithThePodTemplateAlone(t *testing.T) {
	t.Parallel()
	first := markOf(t, "")
	require.NotEmpty(t, first)
	for overlay, changes := range map[string]bool{
		`image: {tag: v2}`:                              true,
		`environment: {A: b}`:                           true,
		`podAnnotations: {a: b}`:                        true,
		`sidecars: [{name: proxy, image: proxy}]`:       true,
		`config: {contents: {a.json: {Banner: newer}}}`: false,
		`config: {contents: {b.json: {}, c.txt: text}}`: false,
		`config: {check: false}`:                        false,
		`replicas: 0`:                                   false,
		`service: {port: 80}`:                           false,
	} {
		t.Run(overlay, func(t *testing.T) { require.Equal(t, changes, markOf(t, overlay) != first) })
	}
}

func TestOnlyTheGoRuntimeOnTheChartsConfigMapHasAMark(t *testing.T) {
	t.Parallel()
	for _, overlay := range []string{
		`runtime: dotnet`,
		`runtime: other`,
		`config: {restartOnChange: true}`,
		`config: {contents: null}`,
		`config: {contents: null, existingConfigMap: theirs}`,
	} {
		t.Run(overlay, func(t *testing.T) { require.Empty(t, markOf(t, overlay)) })
	}
}
