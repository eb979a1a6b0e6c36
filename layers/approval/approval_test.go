package approval

import (
	"strings"
	"testing"

	"github.com/spanmend/spanmend/layers"
)

var answers = map[Answer][]string{
	Approves: {
		"yes", "YES!", "Ｙｅｓ", "ok", "OK, thanks.", "Sure", "👍", "LGTM", "**Approved**", "I approve.", "The plan is approved.", "I approve this plan",
		"Looks good to me, ship it", "No problem, go ahead.", "Yes, no changes needed.", "Great, let's do it", "Please proceed.", "Sure, why not",
		"Yes, please proceed with the cancellation.", "Yes. When will the refund arrive?", "Thanks for the summary.\nGo ahead.", "I confirm the booking",
		"Yes, go ahead with the change.", "Approved, nothing to change.", "That's correct.", "Yes please", "I'm fine with that", "别担心，批准", "Read it - go ahead", "OK, deploy it", "Yes, cancel that flight", "Approved. I know the notes are long.",
		"I have read it and I approve", "Execute it", "Approved: go ahead", "去做吧", "经审核予以批准",
		"批准，开始吧", "同意", "好的", "可以", "没问题，执行吧", "这个方案我批准了", "不错，就这么办", "确认", "好的，谢谢", "可以的，继续", "OK，开始吧", "是的，请继续", "好，开始部署", "确认取消订单",
	},
	Refuses: {
		"no", "I do not approve this.", "I don’t approve", "Not approved", "Yes. Actually, no.", "Approved. Do not deploy yet.", "not yet", "Wait",
		"I can't approve that", "Disapproved", "Never proceed", "yes... hold on", "Don't go ahead", "I withdraw my approval", "n\u200bo, yes",
		"Yeah right", "Agreed, this is a bad plan", "Yes. Cancel.", "不批准", "我不同意", "先别执行", "好的，等一下", "不可以", "还没确认", "未批准", "不行", "拒绝",
	},
	Conditional: {
		"Approved, but change the port to 8081.", "Yes, change the port to 8081", "Go ahead and rename the flag", "Yes if the tests pass",
		"Approved. Also add a test.", "OK, except for step 3", "Yes, use port 8081 instead", "Go ahead tomorrow", "Maybe yes", "Yes, I have a question", "yes, I guess",
		"Approved, provided that it is reviewed", "Yes. Can you also remove the cache?", "My manager said, go ahead", "Yes. Just make sure that it is a window seat.",
		"Looks good so far", "LGTM, a small point: rename foo", "Approve button is broken", "Approved. Put it on port 81.", "If it passes and I approve, go ahead", "同意，有个问题",
		"我确认一下", "好的，但是把端口改成8081", "同意，不过要加日志", "可以，端口改成8081", "如果测试通过，批准", "批准，另外加上日志",
	},
	Unclear: {
		"", "yes?", "Should I approve?", "is it approved", "What happens if I say yes?", "Yesterday was busy", "my eyes hurt", "The user approved.",
		"OK, my id is 7", "Okay. What does it cost?", "I need my manager to approve", "Please confirm the price", "thanks", "I will approve later",
		`The button reads "approve"`, "Great", "Approve what", "Approved by whom", "I agree that it is risky", "Approved with reservations", "I'll approve it", "Let's go with Postgres", "请确认金额", "我再确认下",
		"Go ahead and explain the plan again", "I will read it and approve", "基本同意吗",
		"可以吗？", "批准了吗", "需要经理批准", "你好", "好贵", "行程是怎样的", "是否批准",
		"yes" + strings.Repeat(" ", limitMessage),
	},
}

func TestClassify(t *testing.T) {
	checker := New(Config{})
	for want, texts := range answers {
		for _, text := range texts {
			if got := checker.Classify(text); got != want {
				t.Errorf("%.60q: got %d, want %d", text, got, want)
			}
		}
	}
}

func TestConfiguredWords(t *testing.T) {
	checker := New(Config{
		ApproveWords: []string{"Oui"}, RefuseWords: []string{"non", "lgtm"}, ConditionWords: []string{"mais"}, NeutralWords: []string{"no insurance"},
	})
	for text, want := range map[string]Answer{
		"oui": Approves, "yes": Approves, "oui, non": Refuses, "LGTM": Refuses, "oui, mais vite": Conditional, "Yes, no insurance": Approves, "Yes, no bags": Refuses,
	} {
		if got := checker.Classify(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestCheck(t *testing.T) {
	yes, revise := Event{Human, "yes"}, Event{Type: Revise}
	tests := []struct {
		events []Event
		reason string
	}{
		{[]Event{yes}, ""},
		{[]Event{revise, {Human, "no"}, yes, {Assistant, "No problem, I will not wait."}, {Tool, "denied"}}, ""},
		{[]Event{yes, revise, yes}, ""},
		{nil, reasonNoAnswer},
		{[]Event{{Human, "no"}, revise}, reasonNoAnswer},
		{[]Event{revise, {Assistant, "yes"}, {Tool, "approved"}}, reasonNoAnswer},
		{[]Event{yes, revise}, reasonRevised},
		{[]Event{yes, revise, revise}, reasonRevised},
		{[]Event{yes, {Human, "stop"}}, reasonRefused},
		{[]Event{yes, {Human, "how long will it take?"}}, reasonNotExplicit},
		{[]Event{{Human, "yes, but cheaper"}}, reasonConditional},
	}
	checker := New(Config{})
	for _, test := range tests {
		want := layers.Rejected
		if test.reason == "" {
			want = layers.OK
		}
		if got := checker.Check(test.events); got.Verdict != want || got.Reason != test.reason {
			t.Errorf("%v: got %s %s, want %s %s", test.events, got.Verdict, got.Reason, want, test.reason)
		}
	}
}

func TestValidate(t *testing.T) {
	for setting, config := range map[string]Config{
		"revising_tools": {RevisingTools: []string{"edit"}}, "approve_words": {ApproveWords: []string{" "}}, "refuse_words": {RefuseWords: []string{"no, thanks"}},
	} {
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), setting) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
	if err := (Config{GatedTools: []string{"pay"}, RevisingTools: []string{"edit"}, NeutralWords: []string{"don't need"}}).Validate(); err != nil {
		t.Error(err)
	}
}

func FuzzNegationWins(f *testing.F) {
	for _, text := range answers[Approves] {
		f.Add(text)
	}
	checker := New(Config{})
	f.Fuzz(func(t *testing.T, text string) {
		if checker.Classify(text+"\nI do not approve.") == Approves {
			t.Errorf("%q outweighs a refusal", text)
		}
	})
}
