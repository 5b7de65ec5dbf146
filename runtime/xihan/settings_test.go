package xihan_test

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xihan-app/xihan-app/runtime/xihan"
)

func TestEnvironmentNamePicksTheFile(t *testing.T) {
	files := fstest.MapFS{}
	for name, seconds := range map[string]string{"Production": "1", "Asp": "2", "Dotnet": "3", "Own": "4"} {
		files["appsettings."+name+".json"] = &fstest.MapFile{Data: []byte(`{"XiHan:Kernel:StopTimeoutSeconds":` + seconds + `}`)}
	}
	env := []string{"UNRELATED=1", "ASPNETCORE_ENVIRONMENT=Asp", "DOTNET_ENVIRONMENT=Dotnet", "XIHAN_ENVIRONMENT=Own"}
	for i := range env {
		app, err := xihan.New(xihan.Options{Env: env[:i+1], Args: []string{}, Files: files})
		require.NoError(t, err)
		assert.Equal(t, time.Duration(i+1)*time.Second, app.StopTimeout())
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for arg, want := range map[string]string{
		"--XiHan:Kernel:StopTimeoutSeconds=0":           "StopTimeoutSeconds must be a positive number",
		"--XiHan:Kernel:StopTimeoutSeconds=30s":         "StopTimeoutSeconds in argument --XiHan:Kernel:StopTimeoutSeconds must be a number",
		"--XiHan:Kernel:DrainDelaySeconds=16":           "DrainDelaySeconds must be from 0 to 15",
		"--XiHan:Server:HttpPort=70000":                 "must be a whole number that fits in uint16",
		"--XiHan:Scheduling:LeaseTimeToLiveSeconds=1":   "LeaseTimeToLiveSeconds must be at least 2",
		"--XiHan:Scheduling:LeaseTimeToLiveSeconds=2.5": "must be a whole number",
		"--XiHan:Scheduling:PollIntervalSeconds=0":      "PollIntervalSeconds must be from",
		"--Logging:LogLevel:Default=Loud":               `"Loud" is not Trace`,
	} {
		_, err := xihan.New(xihan.Options{Env: []string{}, Args: []string{arg}})
		assert.ErrorContains(t, err, want)
	}
}
