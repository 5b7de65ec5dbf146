package chart_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	secret = "hunter2"
	// generated looks like a key. Tokens are built from it, so that no scanner takes this file for a leak.
	generated = secret + "A9fK3mQ8xZ1pL5vB7nC4"

	byName  = " looks like a credential"
	byValue = " has a password, key or token in it"
)

// findings returns the lines of the chart's refusal after the first.
func findings(t *testing.T, in input) []string {
	t.Helper()
	_, err := tryRender(t, in)
	require.ErrorContains(t, err, "must hold no credentials")
	require.NotContains(t, err.Error(), secret)
	return strings.Split(err.Error(), "\n  ")[1:]
}

// everywhere gives settings as a JSON file, as a YAML map and as variables.
func everywhere(t *testing.T, settings map[string]string) input {
	t.Helper()
	variables := map[string]string{}
	for key, value := range settings {
		variables[variableName(key)] = value
	}
	file, err := json.Marshal(settings)
	require.NoError(t, err)
	environment, err := json.Marshal(variables)
	require.NoError(t, err)
	in := withFile("text.json", string(file))
	in.Values = fmt.Sprintf(`{config: {contents: {map.json: %s}}, environment: %s}`, file, environment)
	return in
}

func variableName(key string) string { return strings.ReplaceAll(key, ":", "__") }

func requireFoundEverywhere(t *testing.T, settings map[string]string, why string) {
	t.Helper()
	var want []string
	for key := range settings {
		want = append(want, "text.json: "+key+why, "map.json: "+key+why, "environment: "+variableName(key)+why)
	}
	require.ElementsMatch(t, want, findings(t, everywhere(t, settings)))
}

func TestCredentialsAreFoundByTheWordsOfTheirKey(t *testing.T) {
	settings := map[string]string{
		"Pin:Password":               "123456",
		"ConnectionStrings:Sqlite":   "/data/app.db",
		"ConnectionStrings:Search":   "http://search:9200",
		"Maps:Key":                   generated,
		"Hashing:Salt":               generated,
		"Analytics:AuthenticationId": generated + "0123456789abcdef=",
		"Storage:Secret":             "/" + generated,
		"DB_PASSWORD":                "ab/cd9.xy1",
		"AUTH_TOKEN":                 "4815162342",
		"Cloud:Credentials":          `{"id": "` + secret + `"}`,
		"WEBHOOK_SECRET":             "https://example.com/hooks/" + secret,
		"Bus:connection_string":      "Endpoint=bus",
	}
	for key := range strings.FieldsSeq(`api_key X-Api-Key APIKEY OPENAI_API_KEY AuthToken github.token SigningKey DbPassword db_passwd DB_PASS SmtpPass
		Passphrase clientSECRET SecretKey AWS_SECRET_ACCESS_KEY PrivateKey EncryptionKey Credentials Jwt:Key JwtSettings:Key Tokens:Key
		Headers:Authorization ApiKeys:0 ApiKeys:Partner Secrets:Stripe ClientSecret:Value Password2 ConnStr ConnectionStrings:Main`) {
		settings["In:"+key] = secret
	}
	requireFoundEverywhere(t, settings, byName)
}

func TestCredentialsAreFoundByTheShapeOfTheirValue(t *testing.T) {
	requireFoundEverywhere(t, map[string]string{
		"Pem":               "-----BEGIN EC PRIVATE" + " KEY-----\n" + secret,
		"Redis":             "redis:6379,password=" + secret,
		"RedisUrl":          "redis://:" + secret + "@redis",
		"Queue":             "amqp://u:" + secret + "@mq",
		"XiHan:Bindings:db": "Host=db; Password = " + secret,
		"PasswordFirst":     "Pwd=" + secret + ";Server=db",
		"Dollar":            "Host=db;Password=$2" + secret,
		"Colon":             "Host=db;Password=:" + secret + "!",
		"Libpq":             "host=db password='" + secret + "'",
		"MySql":             "app:" + secret + "@tcp(db:3306)/app",
		"Blob":              "AccountName=a;AccountKey=" + secret,
		"Callback":          "https://example.com/hook?id=1&access_token=" + secret,
		"Chat":              "https://hooks.slack.com/services/" + secret,
		"Forge":             "ghp_" + generated,
		"Payments":          "sk_live_" + generated,
		"Header":            "Bearer " + generated,
		"Session":           "eyJhbGc.eyJzdWI." + secret,
	}, byValue)
}

func TestWhatIsNoCredentialPasses(t *testing.T) {
	in := everywhere(t, map[string]string{
		"Password": "", "ConnectionStrings:Main": "", "Cors:AllowCredentials": "False", "Identity:Password:RequiredLength": "12",
		"PasswordPolicy": "strict", "CancellationToken": "x", "TokenUrl": "x", "MaxToken": "4096", "Tokens:Issuer": "shop", "Bypass": "x",
		"SecretName": "db", "Note": "Password: x", "Sort:Key": "name", "CacheKey": generated, "Stripe:PublishableKey": generated,
		"Endpoints:Token": "https://id.example.com/token", "Routes:ResetPassword": "/Account/ResetPassword", "Lifetimes:AccessToken": "00:30:00",
		"GOOGLE_APPLICATION_CREDENTIALS": "/var/run/gcp/key.json", "Tls:PrivateKey": "certs/tls.key", "Logging:LogLevel:Auth.Token": "Warning",
		"ApiKey": "${API_KEY}", "Reset": "https://example.com/reset?token={0}", "Db": "postgres://app:${DB_PASSWORD}@db/app",
		"Trusted": "Host=db;Username=;Password=;Pooling=true", "Profile": "https://example.com:8443/users/a@example.com",
		"Certificate": "-----BEGIN CERTIFICATE-----\nMIIB", "XiHan:Bindings:cache": "redis://cache:6379",
		"Queries:Login": "SELECT id FROM users WHERE password = $2 AND name = $1", "Queries:Named": "UPDATE users SET password = @hash",
		"Mirror": "https://bot:$GIT_TOKEN@host/r.git", "Links:Reset": "/reset?token=:token", "Template": `{"Password": ""}`,
	})
	in.SetFile[contentsKey("identity.json")] = `{
		// The password: ask the team. See https://example.com/docs
		"Secret": null, "Credentials": [], "AllowCredentials": false, "Identity": {"Password": {"RequireDigit": true}} /* "ApiKey": "" */
	}`
	in.SetFile[contentsKey("app.env")] = "PASSWORD=\r\nAPI_SECRET=\"\"\r\nMODE=fast\r\nTOKEN=${TOKEN}\r\n"
	render(t, in)
}

func TestCredentialsAreFoundInAnyFile(t *testing.T) {
	for name, c := range map[string]struct{ file, text, want string }{
		"in a list":          {"a.json", `{"Users": [{}, {"Password": "hunter2"}]}`, "Users:1:Password" + byName},
		"under escapes":      {"a.json", `{"Pass\u0077ord": "hunter2",}`, "Password" + byName},
		"as a number":        {"a.json", `{"Password": 0}`, "Password" + byName},
		"as a long number":   {"a.json", `{"AuthToken": 4815162342}`, "AuthToken" + byName},
		"in JSON in a text":  {"a.json", `{"Mail": "[{\"Password\": \"hunter2\"}]"}`, "Mail:0:Password" + byName},
		"on a later line":    {"a.json", `{"A": "x\n\tamqp://u:hunter2@mq"}`, "A" + byValue},
		"in a key":           {"a.json", `{"Peers": {"amqp://u:hunter2@mq": 1}}`, "Peers:amqp…" + byValue},
		"switched off":       {"a.json", "\ufeff{\r\n//\"ApiKey\": \"hunter2\"\r\n}", "ApiKey" + byName},
		"in a comment":       {"a.json", `{"A": "//" /* was amqp://u:hunter2@mq */}`, "a line or comment" + byValue},
		"in a hidden file":   {".a.json", `{"Password": "hunter2"}`, "Password" + byName},
		"in variables":       {"app.env", "USER=app\nDB_PASSWORD=hunter2\n", "DB_PASSWORD" + byName},
		"in UTF-16":          {"app.env", "\xff\xfe" + strings.Join(strings.Split("TOKEN=hunter2", ""), "\x00"), "TOKEN" + byName},
		"in YAML":            {"app.yaml", "db: {token: 'hunter2'}\n", "token" + byName},
		"in properties":      {"app.properties", "# caf\xe9\ndb.password\t= hunter2", "db.password" + byName},
		"in an XML element":  {"app.xml", "<Db><Password>hunter2</Password></Db>", "Password" + byName},
		"in an XML setting":  {"app.config", `<add key="ApiKey" value="hunter2"/>`, "ApiKey" + byName},
		"as a whole PEM key": {"tls.key", "-----BEGIN PRIVATE" + " KEY-----\nhunter2\n", "a line or comment" + byValue},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, []string{c.file + ": " + c.want}, findings(t, withFile(c.file, c.text)))
		})
	}
}

func TestHarmlessKeysWaiveAGuess(t *testing.T) {
	t.Run("by its path", func(t *testing.T) {
		in := everywhere(t, map[string]string{"Queries:Reset": "UPDATE users SET password = crypt(new)"})
		require.Len(t, findings(t, in), 3)
		render(t, in.with("config.harmlessKeys={queries:reset}"))
	})
	t.Run("or by its file, for a line that has none", func(t *testing.T) {
		in := withFile("example.txt", "Try amqp://guest:guest@localhost")
		require.Len(t, findings(t, in), 1)
		render(t, in.with("config.harmlessKeys={example.txt}"))
	})
}

func TestHarmlessKeysWaiveAConnectionStringOnlyWithoutAPassword(t *testing.T) {
	waived := func(value string) input {
		in := everywhere(t, map[string]string{"ConnectionStrings:Redis": value})
		in.Overlay = `config: {harmlessKeys: ["connectionstrings:REDIS"]}`
		return in
	}
	render(t, waived("redis:6379"))
	require.ElementsMatch(t, []string{
		"environment: ConnectionStrings__Redis" + byValue,
		"map.json: ConnectionStrings:Redis" + byValue,
		"text.json: ConnectionStrings:Redis" + byValue,
	}, findings(t, waived("redis:6379,password="+secret)))

	require.Equal(t, []string{"a.json: B:Secret" + byName},
		findings(t, input{Values: `config: {harmlessKeys: [A:Secret], contents: {a.json: {A: {Secret: ok}, B: {Secret: hunter2}}}}`}))
}

func TestALongKeyIsNotRepeatedForEachOfItsValues(t *testing.T) {
	found := findings(t, withFile("a.json", fmt.Sprintf(`{%q: {"Password": "hunter2"}}`, strings.Repeat("k", 10_000))))
	require.Equal(t, []string{"a.json: " + strings.Repeat("k", 191) + ":Password" + byName}, found)
}
