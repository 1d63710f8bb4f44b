package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"cadmas/internal/testkit"
)

// page is a tab in a real Chromium.
type page struct {
	t   *testing.T
	ctx context.Context
}

// browser is shared, since starting one takes longer than a test. Each sidecar has
// a port of its own, so the tabs share no state.
var browser struct {
	ctx  context.Context
	quit func()
}

func TestMain(m *testing.M) {
	m.Run()
	if browser.quit != nil {
		browser.quit()
	}
}

func startBrowser(t *testing.T) {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1360, 1200),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("blink-settings", "primaryHoverType=2,availableHoverTypes=2"), // as if it had a mouse
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, disconnect := chromedp.NewContext(ctx)
	browser.ctx, browser.quit = ctx, func() {
		disconnect()
		quit()
	}
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
}

// open shows an address. The test fails if a script throws, or if the browser has
// to enforce the content security policy.
func open(t *testing.T, address string) page {
	t.Helper()
	if browser.ctx == nil {
		startBrowser(t)
	}
	ctx, expire := context.WithTimeout(browser.ctx, 5*time.Minute)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err == nil && (m.Type == chromedp.ConsoleException || strings.Contains(m.Text, "Content Security Policy")) {
				t.Errorf("the browser says: %s", m.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		expire()
		<-done
	})
	p := page{t, ctx}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the page shows:\n", evaluate[string](p, "() => document.body.innerText"))
		}
	})
	p.do(chromedp.Navigate(address))
	return p
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// evaluate calls a JavaScript function in the page.
func evaluate[T any](p page, function string, args ...any) T {
	p.t.Helper()
	list, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		p.t.Fatal(err)
	}
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, list), chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

func (p page) count(selector string) int {
	p.t.Helper()
	return evaluate[int](p, `(s) => document.querySelectorAll(s).length`, selector)
}

// see waits until what the selector matches holds all of these texts.
func (p page) see(selector string, texts ...string) {
	p.t.Helper()
	testkit.Eventually(p.t, fmt.Sprintf("%s to show %q", selector, texts), func() bool {
		return evaluate[bool](p, `(s, texts) => {
			const all = [...document.querySelectorAll(s)];
			return all.length > 0 && (texts ?? []).every((text) => all.some((e) => e.textContent.includes(text)));
		}`, selector, texts)
	})
}

// click uses the mouse, so it misses an element that another one covers.
func (p page) click(selector string) {
	p.t.Helper()
	p.see(selector)
	at := evaluate[[2]float64](p, `(s) => {
		const element = document.querySelector(s);
		element.scrollIntoView({block: "center"});
		const {x, y, width, height} = element.getBoundingClientRect();
		return [x + width / 2, y + height / 2];
	}`, selector)
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (p page) typeIn(selector, keys string) {
	p.t.Helper()
	p.click(selector)
	p.do(chromedp.KeyEvent(keys))
}

// lacks fails the test if what the selector matches now holds one of these texts.
func (p page) lacks(selector string, texts ...string) {
	p.t.Helper()
	shown := evaluate[string](p, `(s) => [...document.querySelectorAll(s)].map((e) => e.textContent).join("\n")`, selector)
	for _, text := range texts {
		if strings.Contains(shown, text) {
			p.t.Errorf("%s shows %q in %q", selector, text, shown)
		}
	}
}

// until waits for a JavaScript expression to be true.
func (p page) until(expression string) {
	p.t.Helper()
	testkit.Eventually(p.t, expression, func() bool { return evaluate[bool](p, "() => Boolean("+expression+")") })
}

// rows waits until a table has this many.
func (p page) rows(table string, n int) {
	p.t.Helper()
	testkit.Eventually(p.t, fmt.Sprint(n, " rows in ", table), func() bool { return p.count(table+" tbody tr") == n })
}

// visit goes to another view, as a link would.
func (p page) visit(view string) {
	p.t.Helper()
	evaluate[string](p, `(view) => location.hash = "#/" + view`, view)
}

func (p page) back() {
	p.t.Helper()
	evaluate[bool](p, `() => new Promise((done) => (addEventListener("hashchange", () => done(true), {once: true}), history.back()))`)
}

// set changes a field that keys cannot fill alike in every locale, such as a list or a time.
func (p page) set(selector, value string) {
	p.t.Helper()
	p.see(selector)
	evaluate[bool](p, `(s, value) => Object.assign(document.querySelector(s), {value}).dispatchEvent(new Event("change", {bubbles: true}))`, selector, value)
}

// fits fails the test unless all that the selector matches is there, uncut and within the window's width.
func (p page) fits(selector string) {
	p.t.Helper()
	p.see(selector)
	cut := evaluate[[]string](p, `(s) => [...document.querySelectorAll(s)].filter((e) => {
		const {left, right} = e.getBoundingClientRect();
		return left < 0 || right > innerWidth || e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1;
	}).map((e) => e.textContent)`, selector)
	if len(cut) > 0 {
		p.t.Errorf("%s does not fit: %q", selector, cut)
	}
}

func (p page) onAPhone() {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(390, 800))
}
