package admission_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"log"
	"strings"

	"github.com/pannier/pannier/admission"
)

func ExampleChecker() {
	var shot bytes.Buffer
	if err := png.Encode(&shot, image.NewGray(image.Rect(0, 0, 1280, 720))); err != nil {
		log.Fatal(err)
	}
	checker, err := admission.NewChecker(admission.Limits{}, 0)
	if err != nil {
		log.Fatal(err)
	}
	for _, data := range [][]byte{shot.Bytes(), shot.Bytes()[:200]} {
		items, err := checker.Inspect([]admission.Input{{Data: data, Name: "shot.png"}})
		if err == nil {
			err = checker.Validate(context.Background(), items)
		}
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(items[0].MediaType, items[0].Width, items[0].Height)
	}
	// Output:
	// image/png 1280 720
	// ATTACHMENT_INVALID_IMAGE: item 1 ("shot.png") is a truncated or broken PNG: it ends before its IEND chunk; save or download it again
}

func ExampleBatch() {
	batch := admission.NewBatch(admission.Limits{MaxBytes: 10})
	fmt.Println(batch.Add("notes.txt", "text/plain", strings.NewReader("more than ten bytes"), -1))
	// Output: ATTACHMENT_TOO_LARGE: item 1 ("notes.txt") is at least 11 bytes, and the limit is 10 bytes; send a smaller file, or raise --max-file-bytes (MaxBytes in Go)
}

func ExampleCleanName() {
	fmt.Println(admission.CleanName(`C:\Users\x\shot 1.png`))
	fmt.Println(admission.CleanName("https://example.com/p/chart.png?sig=1"))
	// Output:
	// shot 1.png
	// chart.png
}
