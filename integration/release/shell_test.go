package release

import (
	"strings"
	"testing"
)

// shellPrelude makes the files and variables that the snippets take for granted.
const shellPrelude = `
cp "$OLD_TREE/examples/testdata/shot.png" .
for name in request turn; do jq '{messages: .}' "$OLD_TREE/examples/testdata/messages.json" >$name.json; done
printf '%%PDF-1.7\n' >report.pdf
printf '\xff\xfeo\0k\0' >build.log
echo 'country,refund' | tee notes.txt >orders.csv
image=$(pannier attach --json shot.png | jq -r '.[0].ref.id')
save() { pannier spill --json --ns build-42 | jq -r .locator; }
json=$(echo '{"items":[{"status":"failed"}],"service":"a"}' | save)
table=$(printf 'country,refund\nDE,2\n' | save)
auth="Authorization: Bearer $(pannier token --as build-42)"
curl() { command curl --silent --show-error --fail-with-body "$@"; }
make() { seq 100000; }
`

// notRun matches the snippets that need a registry, an image, an issuer or another
// program's server, or that other cases cover. Their flags are among the names.
const notRun = `docker |np[mx] |pip |mc mirror|go mod |go run |go test ./integration|scripts/test|--jwks-url`

func (w *world) shellSnippets(t *testing.T) {
	placeholders := strings.NewReplacer(
		"s3://bucket/prefix?region=eu-west-1", w.bucket, "s3://agents/prod?region=eu-west-1", w.bucket, "s3://agents?region=eu-west-1", w.bucket,
		"retention set --days 30 --bucket-rules ", "retention set --store '"+w.bucket+"' --days 30 --bucket-rules ",
		"export PANNIER_SECRET=$(openssl rand -hex 32)", "", "pannier serve --store ./store &", "", "127.0.0.1:8080", w.service,
		`"sha256:5d41…"`, `"'$image'"`, "sha256:5d41…", "$image", "sha256:7c21…", "$image", "spill://build-42/9f2c…", "$json",
		"tonumber] | add' LOCATOR", "tonumber] | add' $table", "LOCATOR", "$json",
		"examples/testdata/messages.json", "request.json", "/tmp/", "", "go install", ":", "go test -v", "echo",
	)
	w.eachSnippet(t, "sh", notRun, func(t *testing.T, code string) error {
		_, err := shell(t, t.TempDir(), w.env, "OLD_TREE="+w.old+shellPrelude+placeholders.Replace(code))
		return err
	})
}
