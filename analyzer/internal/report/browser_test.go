package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// probe shows the report in frames of each width and colour scheme, and writes what it finds there.
const probe = `<!doctype html><link rel="icon" href="data:,">
<iframe src="/report" style="width: 1200px; color-scheme: light"></iframe>
<iframe src="/report" style="width: 1200px; color-scheme: dark"></iframe>
<iframe src="/report" style="width: 360px; color-scheme: light"></iframe>
<output></output>
<script>
const light = colour => {
  const [r, g, b] = colour.match(/[\d.]+/g).map(c => ((c / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
onload = () => document.querySelector("output").textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, root = page.documentElement, all = selector => [...page.querySelectorAll(selector)];
  const background = light(frame.contentWindow.getComputedStyle(root).backgroundColor);
  const contrast = e => (ink => Math.max(ink / background, background / ink))(light(frame.contentWindow.getComputedStyle(e).color));
  const text = page.body.innerText;
  all("summary").forEach(e => e.click());
  const jumps = all("a").map(e => (e.click(), page.querySelector(":target")?.querySelector("h4, b").firstChild.textContent.trim()));
  return {
    text, jumps, unfolded: page.body.innerText,
    dark: background < 0.5,
    contrast: Math.min(...all("p, li, td, th, dd, dt, small").map(contrast)),
    active: all("script, img, a:not([href^='#stop']), iframe, link, [onerror], [onmouseover]").length,
    drawn: all("figure circle, figure rect").filter(e => e.getBoundingClientRect().height > 0).length,
    overflowing: [root, ...all("body *")].filter(e => e.getBoundingClientRect().right > root.clientWidth + 1 || e == root && e.scrollWidth > e.clientWidth).map(e => e.tagName),
  };
}));
</script>`

type rendering struct {
	Text, Unfolded string
	Jumps          []string
	Dark           bool
	Contrast       float64
	Active, Drawn  int
	Overflowing    []string
}

// openInBrowser opens the page in headless Chromium, which SPANMEND_CHROMIUM names if it is not on the PATH.
func openInBrowser(t *testing.T, page string) (renderings []rendering) {
	t.Helper()
	browser := os.Getenv("SPANMEND_CHROMIUM")
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			browser = cmp.Or(browser, path)
		}
	}
	if browser == "" || testing.Short() {
		t.Skip("needs chromium on the PATH, or SPANMEND_CHROMIUM, and no -short")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, ok := map[string]string{"/": probe, "/report": page}[r.URL.Path]
		if !ok {
			t.Errorf("the page asked for %s", r.URL)
		}
		fmt.Fprint(w, body)
	}))
	defer server.Close()

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root with it.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var complaints strings.Builder
	chromium := exec.CommandContext(ctx, browser, args...)
	chromium.Stderr = &complaints
	dom, err := chromium.Output()
	found := regexp.MustCompile(`(?s)<output>(.+)</output>`).FindSubmatch(dom)
	if err != nil || found == nil {
		t.Fatalf("%s: %v\n%s\n%s", browser, err, dom, &complaints)
	}
	if err := json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &renderings); err != nil || len(renderings) != 3 {
		t.Fatalf("%v in %s", err, found[1])
	}
	return renderings
}

func TestPageInABrowser(t *testing.T) {
	doc := sample()
	for _, text := range hostile {
		doc.Sections = append(doc.Sections, everywhere(text).Sections...)
	}
	// The sample draws 6 dots, 5 bars and an interval, and each hostile section 2, 2 and 1.
	marks := 12 + 5*len(hostile)
	for i, got := range openInBrowser(t, render(t, doc, HTML)) {
		name := []string{"light", "dark", "phone"}[i]
		if got.Dark != (name == "dark") || got.Contrast < 4.5 {
			t.Errorf("%s: dark is %t, and the lowest contrast %.1f", name, got.Dark, got.Contrast)
		}
		if got.Active > 0 || got.Drawn != marks || len(got.Overflowing) > 0 {
			t.Errorf("%s: %d active elements, %d of %d marks drawn, overflowing: %v", name, got.Active, got.Drawn, marks, got.Overflowing)
		}
		for _, text := range append(hostile, "The gate did not pass.", "4bf92f3577b34da6a3ce929d0e0e4736") {
			if !strings.Contains(got.Text, Safe(text)) {
				t.Errorf("%s: the page does not show %q", name, text)
			}
		}
	}
}

func TestTranscriptInABrowser(t *testing.T) {
	long := Passage{Label: "result", Text: strings.Repeat("a line\n", 30) + "the last line", Lines: 3}
	doc := Document{Title: "Transcript", Sections: []Section{NewSection("Run", Transcript{Titles: []string{"left", "right"}, Rows: [][]*Entry{
		{{Title: "first", Stop: "1 truncated", Tone: Bad, Passages: []Passage{long}}, nil},
		{nil, {Title: "second", Stop: "2 storm", Tone: Warn, Depth: 9}},
	}})}}
	for _, text := range hostile {
		doc.Sections = append(doc.Sections, transcriptOf(text).Sections...)
	}
	// The index has both stops, the first leads to the index and on, and the second back and to the index.
	jumps := []string{"first", "second", "Jump to", "second", "first", "Jump to"}
	for i, got := range openInBrowser(t, render(t, doc, HTML)) {
		name := []string{"light", "dark", "phone"}[i]
		if got.Active > 0 || got.Contrast < 4.5 || len(got.Overflowing) > 0 || !slices.Equal(got.Jumps, jumps) {
			t.Errorf("%s: %d active elements, contrast %.1f, overflowing %v, and the links lead to %q", name, got.Active, got.Contrast, got.Overflowing, got.Jumps)
		}
		if strings.Contains(got.Text, "the last line") || !strings.Contains(got.Unfolded, "the last line") || !strings.Contains(got.Unfolded, hostile[0]) {
			t.Errorf("%s: folded, the page shows\n%s\nand unfolded\n%s", name, got.Text, got.Unfolded)
		}
	}
}
