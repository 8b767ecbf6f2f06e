package examples

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheGuidesQuoteTestedCode(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }

	var sources []string
	for _, root := range []string{".", "../pgsnowtest", "../idprovider"} {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if slices.Contains([]string{".go", ".sql", ".yaml"}, filepath.Ext(path)) {
				sources = append(sources, squeeze(read(path)))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	block := regexp.MustCompile("(?s)```(?:go|sql|yaml)\\s(.*?)```")
	for _, guide := range []string{"keys.md", "repositories.md", "testing.md", "monitoring.md", "taking-over.md"} {
		blocks := block.FindAllStringSubmatch(read("../docs/"+guide), -1)
		if len(blocks) == 0 {
			t.Errorf("%s quotes no code", guide)
		}
		for _, match := range blocks {
			quoted := squeeze(match[1])
			if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, quoted) }) {
				t.Errorf("%s quotes code that is in no example:\n%s", guide, match[1])
			}
		}
	}
}
