package tokens

import "testing"

func TestATextWeighsTheSameWithOrWithoutEscapes(t *testing.T) {
	for plain, escaped := range map[string]string{"é, ж": `\u00e9, \u0436`, "a 図書": `a \u56f3\u66f8`, "a/b": `a\/b`} {
		if a, b := Weigh([]byte(plain)), Weigh([]byte(escaped)); a != b || a == 0 {
			t.Errorf("%s weighs %d, and %d with escapes", plain, a, b)
		}
	}
}

func TestProseIsNotUnderestimated(t *testing.T) {
	if got := Weigh([]byte("The build failed because a file was missing.")).Tokens(); got < 9 || got > 12 {
		t.Errorf("got %d tokens for a sentence of 9", got)
	}
}
