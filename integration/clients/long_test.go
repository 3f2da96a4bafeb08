package clients

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	legs        = 5
	turnsInALeg = 100
)

// talkAtLength plays 500 turns with screenshots, PDFs and thinking. Each hundred is a
// leg, with a new process and a new replica, so that all caches are cold. Before the
// fourth leg, an image that is being sent is erased. The fifth has images scaled to
// another size, as a new build might convert them to other bytes.
//
// The host is run as COMMAND FIRST END PROFILE. For each turn n from FIRST until END it
// sends one request: on even turns a question with the files n.png and n.pdf, if that
// exists, and on odd turns n.png as the screenshot that the model asked for. It keeps
// its stowed messages in log.json, and prints "recovered" for each such report.
func (f fleet) talkAtLength(t *testing.T, env []string, command ...string) {
	dir, judge := t.TempDir(), f.newJudge(t)
	for n := range legs * turnsInALeg {
		// They are too wide for a request with many images, and quick to convert.
		picture, file := image.NewGray(image.Rect(0, 0, 2100, 8)), new(bytes.Buffer)
		picture.SetGray(n, 0, color.Gray{Y: 255})
		check(t, png.Encode(file, picture))
		check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(n, ".png")), file.Bytes(), 0o600))
		if n%10 == 0 {
			check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(n, ".pdf")), pdf(n), 0o600))
		}
	}

	tenant := strings.ToLower(rand.Text())
	for leg := range legs {
		profile, wantRefused := `"anthropic"`, 0
		switch leg {
		case 3:
			log, err := os.ReadFile(filepath.Join(dir, "log.json"))
			check(t, err)
			images := regexp.MustCompile(`sha256/(\w+)\?type=image`).FindAllSubmatch(log, -1)
			run(t, dir, f.storeEnv, f.program, "erase", "--tenant", tenant, "sha256:"+string(images[len(images)-5][1]))
		case 4:
			profile, wantRefused = `{"preset":"anthropic","maxSide":1900}`, 1
		}
		env := slices.Concat(env, []string{"PANNIER_URL=" + f.newReplica(t), "ANTHROPIC_BASE_URL=" + judge.url, "TENANT=" + tenant})
		out := run(t, dir, env, append(command, strconv.Itoa(leg*turnsInALeg), strconv.Itoa((leg+1)*turnsInALeg), profile)...)

		got := judge.take()
		t.Logf("leg %d: %+v", leg+1, got)
		if got.accepted != turnsInALeg || got.refused != wantRefused || strings.Count(out, "recovered") != wantRefused {
			t.Errorf("leg %d: %+v, and the host printed %q; want %d refused, and as many reported", leg+1, got, out, wantRefused)
		}
		if got.edits > turnsInALeg/12 {
			t.Errorf("leg %d: %d requests edit what was sent before", leg+1, got.edits)
		}
		// The thinking after an attachment that is gone stays out until a cut passes it.
		if leg != 3 && got.thoughtless > 0 {
			t.Errorf("leg %d: %d requests with no cut lack the model's last thinking", leg+1, got.thoughtless)
		}
	}
}

// pdf returns a PDF of three blank pages, which differs for each n.
func pdf(n int) []byte {
	page := fmt.Sprintf("/Type/Page/Parent 2 0 R/MediaBox[0 0 %d 800]", 600+n)
	objects := []string{"/Type/Catalog/Pages 2 0 R", "/Type/Pages/Count 3/Kids[3 0 R 4 0 R 5 0 R]", page, page, page}
	file, table := []byte("%PDF-1.4\n"), "xref\n0 6\n0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n<<%s>>\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "%strailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", table, len(file))
}
