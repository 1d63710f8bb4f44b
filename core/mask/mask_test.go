package mask_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"cadmas/core/mask"
)

// Keys are put together here, so that no scanner takes this file for a leak.
var secret = strings.Repeat("a1B2", 9)

func TestPersonalDataIsMasked(t *testing.T) {
	for text, want := range map[string]string{
		"Charge 4111 1111 1111 1111, please": "Charge [card], please",
		"4111-1111-1111-1111 12/27 123":      "[card] 12/27 123",
		"4111 1111\r\n1111 1111":             "[card]",
		"/reset?to=jo%40example.com&x=1":     "/reset?to=[email]&x=1",
		"order 12345 5555555555554444":       "order 12345 [card]",
		"Amex 3782 822463 10005.":            "Amex [card].",
		"4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1":    "[card]",
		"我的卡号是６２００　００００　００００　０００５谢谢":                                              "我的卡号是[card]谢谢",
		"بطاقتي ٤١١١١١١١١١١١١١١١ شكرا":                                            "بطاقتي [card] شكرا",
		"कार्ड ४१११ ११११ ११११ ११११ है":                                            "कार्ड [card] है",
		"4111\u00a01111\u20131111\u200b1111 \xff":                                 "[card] \xff",
		"IBAN DE89 3704 0044 0532 0130 00 bitte":                                  "IBAN [iban] bitte",
		"to gb82west12345698765432.":                                              "to [iban].",
		"账号FR14 2004 1010 0505 0001 3M02 606请退款":                                  "账号[iban]请退款",
		"Write to 'ann.o'neil+x@mail.example.co.uk'.":                             "Write to '[email]'.",
		"邮箱是zhang_wei@example.com谢谢":                                              "邮箱是[email]谢谢",
		"メールはｔａｒｏ＠ｅｘａｍｐｌｅ．ｊｐです":                                                   "メールは[email]です",
		"kim@example.kr으로, иван@пример.рф, 用户@例子.中国":                              "[email]으로, [email], [email]",
		"josé@example.es;13812345678@example.cn":                                  "[email];[email]",
		"+1 (415) 555-2671 or +44 (0)20 7946 0958":                                "[phone] or [phone]",
		"(+34) 612 345 678, +4915112345678":                                       "[phone], [phone]",
		"(415) 555-2671, 415.555.2671, 1-800-555-0199":                            "[phone], [phone], [phone]",
		"415-555-2671 415-555-2672":                                               "[phone] [phone]",
		"About my order, 4155552671 is best":                                      "About my order, [phone] is best",
		"06 12 34 56 78 ou 06.12.34.56.78":                                        "[phone] ou [phone]",
		"030/12345678, 07700 900123":                                              "[phone], [phone]",
		"订单有问题，请打13812345678或010-12345678":                                        "订单有问题，请打[phone]或[phone]",
		"０９０ー１２３４ー５６７８まで":                                                         "[phone]まで",
		"8 (912) 345-67-89":                                                       "[phone]",
		"call me on 555-0199 about order 5550199":                                 "call me on [phone] about order 5550199",
		"Mi teléfono es 612345678":                                                "Mi teléfono es [phone]",
		"密钥sk-proj-" + secret + "坏了":                                              "密钥[key]坏了",
		"ghp_" + secret + ", AKIA" + "IOSFODNN7EXAMPLE":                           "[key], [key]",
		"https://example.com/?k=AIza" + secret + "&a":                             "https://example.com/?k=[key]&a",
		"Authorization: Bearer " + secret + ".":                                   "Authorization: Bearer [key].",
		`{"api_key": "` + secret + `"}`:                                           `{"api_key": "[key]"}`,
		"eyJ" + secret + "." + secret + "." + secret:                              "[key]",
		"a -----BEGIN RSA PRIVATE KEY-----\nMII\n-----END RSA PRIVATE KEY----- b": "a [key] b",
	} {
		got := mask.Masker{}.Text(text)
		if again := (mask.Masker{}).Text(got); got != want || again != got {
			t.Errorf("%q became %q and then %q, want %q", text, got, again, want)
		}
	}
}

func TestOrderNumbersDatesAndAmountsStay(t *testing.T) {
	for _, text := range []string{
		"Where is order 4155552671?", "My order number is 0123456789", "#4155552671", "ORD-4155552671", "112-4155552-6712345",
		"订单号：13812345678", "订单２０２４０３１５００１２３４５６", "Bestellnummer 4502312345", "номер заказа 89123456789",
		"1234 5678 9012 3456", "415\n555\n2671", "012\n345\n678\n901", "4111 1111 1111 1112", "1Z999AA10123456784", "DE00 3704 0044", "ISBN 978-0-306-40615-7",
		"2024-03-15", "03-15-2024 10:30", "call on 15.03.2024", "call me 20240315", "01.02.24-05.02.24", "01/02/2024 - 05/02/2024",
		"2024-03-15T09:30:00+08:00", "2024年03月15日", "from 09:00-17:30", "1710495000", "1710495000123",
		"$1,234,567.89", "1 299 000 €", "0.4111111111111111", "12345678+87654321", "x + 100000000", "192.168.100.200", "v1.20.3",
		"550e8400-e29b-41d4-a716-446655440000", "sk-learn-compatible-estimators", "react@18.2.0", "@ann see you @ 5.pm",
	} {
		if got := (mask.Masker{}).Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestEveryCardIsMaskedInEveryScript(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	for range 2000 {
		digits := pick("40", "49", "51", "55", "62", "65", "35", "23") + fmt.Sprintf("%013d", rng.Int64N(1e13))
		sum := 0
		for i, digit := range digits {
			sum += [2][10]int{{0, 2, 4, 6, 8, 1, 3, 5, 7, 9}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}}[i%2][digit-'0']
		}
		digits += fmt.Sprint((10 - sum%10) % 10)
		zero := []rune(pick("0", "０", "٠", "۰", "०", "๐", "𝟘"))[0]
		gap := pick("", " ", "-", "　", " - ", ".")
		number := strings.Join([]string{digits[:4], digits[4:8], digits[8:12], digits[12:]}, gap)
		number = strings.Map(func(r rune) rune {
			if r >= '0' && r <= '9' {
				return zero + r - '0'
			}
			return r
		}, number)
		lead, tail := pick("", "card ", "卡号", "(", "№ 7, "), pick("", ".", "です", " exp 01/29", "\n123")
		if got := (mask.Masker{}).Text(lead + number + tail); got != lead+"[card]"+tail {
			t.Fatalf("%q became %q", lead+number+tail, got)
		}
	}
}

func TestAnOperatorAddsPatterns(t *testing.T) {
	m, err := mask.New([]string{`MRN-\d{6}`, `病历号（\d+）`})
	if got := m.Text("MRN-１２３４５６ and 病历号（77）, a@example.com"); err != nil || got != "[masked] and [masked], [email]" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, wrong := range []string{`(`, `\d*`} {
		if _, err := mask.New([]string{wrong}); err == nil {
			t.Errorf("%q was accepted", wrong)
		}
	}
}

func TestMetadataIsMaskedAtEveryDepthAndNotInPlace(t *testing.T) {
	given := map[string]any{"a@example.com": []any{map[string]any{"to": "b@example.com", "pan": 4111111111111111.0}}, "n": 3.0, "token": secret}
	want := map[string]any{"[email]": []any{map[string]any{"to": "[email]", "pan": "[card]"}}, "n": 3.0, "token": "[key]"}
	if got := (mask.Masker{}).Metadata(given); !reflect.DeepEqual(got, want) || given["token"] != secret {
		t.Errorf("got %v from %v", got, given)
	}
}

func FuzzTextKeepsOrMasks(f *testing.F) {
	f.Add("+1 (415) 555-2671 ａ@b.cc DE89 \xff４１１１")
	f.Fuzz(func(t *testing.T, text string) {
		if got := (mask.Masker{}).Text(text); got != text && !strings.Contains(got, "[") {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	for name, text := range map[string]string{
		"English":  "I sent back the kettle from order 58213 on 2024-03-15, and I still have no refund. ",
		"Chinese":  "你好，我想找一家人均消费在100到150元的餐馆，评分要4.5分以上。",
		"personal": "Refund 4111 1111 1111 1111, and write to ann@example.com or call 415-555-2671. ",
		"numbers":  "12 345 67 8901 ",
	} {
		text = strings.Repeat(text, 10)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				mask.Masker{}.Text(text)
			}
		})
	}
}

func TestWhatWasMaskedReversiblyComesBack(t *testing.T) {
	masked, restore := mask.Masker{}.Reversibly("Mail a@example.com, then b@example.com")
	if got := restore.Replace("Write to [email-2]"); masked != "Mail [email-1], then [email-2]" || got != "Write to b@example.com" {
		t.Errorf("got %q and %q", masked, got)
	}
}

func TestAKeyIsFoundAtEveryOffset(t *testing.T) {
	for n := range 45 {
		lead := strings.Repeat("a ", 30)[:n] + " "
		if got := (mask.Masker{}).Text(lead + "AKIA" + "IOSFODNN7EXAMPLE b"); got != lead+"[key] b" {
			t.Errorf("got %q", got)
		}
	}
}
