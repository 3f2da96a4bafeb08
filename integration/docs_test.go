package integration_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
)

func readText(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// codeBlocks returns a page's fenced blocks of one language.
func codeBlocks(page, language string) (blocks []string) {
	for _, found := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		if found[1] == language {
			blocks = append(blocks, found[2])
		}
	}
	return blocks
}

// The README's commands run as they stand, in one shell, but for the bucket's
// address, and the commands that would set up an agent or run this test again.
func TestTheReadmesCommandsRun(t *testing.T) {
	testserver.Slow(t, "it installs the command")
	readme, server, home := readText(t, "../README.md"), startMinIO(t), t.TempDir()
	script := strings.NewReplacer(
		"s3://bucket/prefix?region=eu-west-1", server.URL("s3", server.Bucket(t)),
		"pannier init claude", "HOME="+t.TempDir()+" CLAUDE_CONFIG_DIR= pannier init claude",
		"scripts/test", "test -x scripts/test",
		"pannier run -- go test", "! pannier run -- go test", // this build must fail
		"/tmp/", home+"/",
	).Replace(strings.Join(codeBlocks(readme, "sh"), ""))
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", "unset PANNIER_STORE PANNIER_NS PANNIER_TENANT\n"+script)
	cmd.Dir = ".."
	cmd.Env = append(append(os.Environ(), server.Env()...),
		"GOBIN="+home, "PATH="+home+":"+os.Getenv("PATH"), "XDG_DATA_HOME="+t.TempDir())
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}

	// Hashes, which the README shortens, and times and sizes differ from run to run.
	varying := regexp.MustCompile(`[0-9a-f]{64}|[0-9a-f]{4}…|\d+\.\d+s|\d+ bytes`)
	printed := varying.ReplaceAllString(string(out), "_")
	for _, shown := range codeBlocks(readme, "text") {
		if !strings.Contains(printed, varying.ReplaceAllString(shown, "_")) {
			t.Errorf("the README shows:\n%s\nbut its commands print:\n%s", shown, out)
		}
	}
}

// Other tests run the examples, so code that is taken from them runs too.
func TestGettingStartedQuotesTheExamples(t *testing.T) {
	var examples string
	for _, pattern := range []string{"*/*.go", "*/*.py", "*/*.ts"} {
		files, err := filepath.Glob("../examples/" + pattern)
		must(t, err)
		for _, file := range files {
			examples += readText(t, file)
		}
	}
	for _, page := range []string{"README.md", "docs/go.md"} {
		for _, language := range []string{"go", "python", "ts"} {
			for line := range strings.Lines(strings.Join(codeBlocks(readText(t, "../"+page), language), "")) {
				if !strings.Contains(examples, strings.TrimSpace(line)) {
					t.Errorf("%s has a line that no example has: %s", page, line)
				}
			}
		}
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	var pages []string
	for _, pattern := range []string{"../*.md", "../[a-z]*/*.md", "../[a-z]*/*/README.md"} {
		found, err := filepath.Glob(pattern)
		must(t, err)
		pages = append(pages, found...)
	}
	for _, page := range pages {
		prose := regexp.MustCompile("(?s)```.*?```|`[^`]*\\]\\([^`]*`").ReplaceAllString(readText(t, page), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			_, err := os.Stat(target)
			exists := err == nil
			if exists && anchor != "" {
				exists = false
				for _, h := range heading.FindAllStringSubmatch(readText(t, target), -1) {
					exists = exists || strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
				}
			}
			if !exists {
				t.Errorf("%s has a broken link: %s", page, found[0])
			}
		}
	}
}
