package integration_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// serviceContainer builds the Dockerfile's prebuilt target, which pulls nothing,
// and runs it. The engine must share this process's loopback.
func serviceContainer(t *testing.T, s service) {
	testserver.Slow(t, "it builds the command again, and an image")
	if os.Getenv("DOCKER_HOST") == "" {
		testserver.Skip(t, "DOCKER_HOST is not set")
	}
	client := testserver.Need(t, "docker")
	docker := func(args ...string) string { return serviceOutput(t, exec.Command(client, args...)) }

	t.Setenv("CGO_ENABLED", "0") // the image has no C library
	folder := t.TempDir()
	must(t, os.Mkdir(filepath.Join(folder, "dist"), 0o755))
	for to, from := range map[string]string{
		"Dockerfile": "../Dockerfile", ".dockerignore": "../.dockerignore", "LICENSE": "../LICENSE",
		"dist/pannier": testserver.Build(t, "cmd/pannier"), "dist/ca-certificates.crt": "/etc/ssl/certs/ca-certificates.crt",
	} {
		data, err := os.ReadFile(from)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(folder, to), data, 0o755))
	}
	image := "pannier-test-" + strings.ToLower(rand.Text())
	docker("build", "--target", "prebuilt", "--tag", image, folder)
	t.Cleanup(func() { docker("rmi", image) })

	// The second store is the image's own folder.
	for name, inBucket := range map[string]bool{image + "-bucket": true, image + "-folder": false} {
		c := s.client()
		args := []string{"run", "--name", name, "--network", "host", "--cap-drop", "ALL", "--env", "PANNIER_LISTEN=" + c.address()}
		for _, pair := range s.env {
			if inBucket || !strings.HasPrefix(pair, "PANNIER_STORE=") {
				args = append(args, "--env", pair)
			}
		}
		t.Cleanup(func() { docker("rm", "--force", name) })
		testserver.Start(t, exec.Command(client, append(args, image)...), c.ready)

		text := testtext.Noise(3<<20, 5) // too long for memory, so it needs the temp folder
		loc, err := c.spill(text)
		must(t, err)
		must(t, c.holds(servicePath(loc), text))

		docker("stop", name)
		if got := docker("inspect", "--format", "{{.Config.User}} {{.State.ExitCode}}", name); got != "65532:65532 0" {
			t.Errorf("the user and the exit status are %s", got)
		}
	}
}
