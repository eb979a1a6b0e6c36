package approval

import (
	"testing"

	"github.com/spanmend/spanmend/layers"
)

// The questions and replies are model-written and model-labelled.
var questions = map[ask][]string{
	asksLeave: {
		"Shall I cancel the booking?", "May I delete these 3 files?", "Do you want me to restart the server?", "OK to deploy?", "Deploy?", "Proceed? (y/n)",
		"The total is $40. Would you like to go ahead?", "Please confirm that I should send it.", "Reply yes to confirm the transfer.", "Do you approve this plan?",
		"Here is the plan: build, then push.", "I will refund $40 to your card. Is that OK?", "I'll move you to seat 4A. Does that work for you?", "Are you sure?", "It costs $75. Do you confirm?", "Here is the plan. What do you think?",
		"Say yes to proceed, or let me know if you would like to adjust it.",
		"Do I have your permission to run the migration?", "Are you ready to proceed?", "Please confirm your cancellation.", "Can you confirm the booking?",
		"Shall I pay, or is there anything else you need?", "Shall I book it? And which seat would you like?", "Shall I change your address to 4 Elm St?",
		"Is it okay if I close the account?", "Thanks, Mia. I have verified your name. Should I go ahead with the refund?", "需要我取消这个订单吗？", "是否继续执行？", "方案如下，请确认。",
		"Shall I refund $40.50?", "Shall I delete config.yaml?", "Shall I send it to mia@example.com?", "Deploy v1.2.3?", "Can I run `rm -r ../build`?", "Shall I book with Dr. Li?",
		"Shall I stop the server?", "Shall I keep going?", "确认删除吗？", "Are you happy with these changes?", "Please confirm.", "Sound good?", "Is that okay?",
	},
	asksFact: {
		"Is your name Mia Li?", "Are you Mia?", "Am I speaking with Mia Li?", "Can you confirm your email address?", "Your name is Mia Li, correct?",
		"Before I proceed, is this your booking?", "To cancel the order, could you confirm that your zip code is 10001?", "Do you have travel insurance?",
		"Did you receive the parcel?", "I have your phone number as 555 0100. Is that right?", "Is there anything else I can help with?", "What is your user id?",
		"I will cancel it. First, are you the account holder?", "Please confirm that you are Mia.", "Have you already paid?", "You're flying to Boston, right?", "Is Mia Li your name?",
		"Is the booking under the name Mia Li?", "Was the flight delayed?", "请问您是李明吗？", "您的名字是李明，对吗？", "Is your email mia@example.com?",
	},
	offersInformation: {
		"Would you like me to explain the cancellation policy?", "Shall I list the options?", "Do you want to see the diff?", "Would you like a summary?",
		"Should I check what a refund would come to?", "Can I send you the details?", "Would you like to know more?", "Can I help you with something?", "Want me to look up other flights?", "需要我介绍一下退款政策吗？",
		"Should I wait?", "Should I not deploy?", "Shall I stop here?", "Do you want to keep the booking?", "Shall I hold off on the deploy?", "May I put you on hold?",
	},
	asksUnclear: {
		"", "Your balance is $5.", "Is your name Mia? And shall I cancel the booking?", "Shall I cancel it, or would you rather rebook?", "Window seat?", "Is that the flight you want to cancel?", "I will cancel it. I have your name as Mia. Is that right?",
		"Shall I check the fare and book it?", "Which option would you like to proceed with?", "Voulez-vous annuler ?",
	},
}

func TestAYesApprovesOnlyWhatWasAsked(t *testing.T) {
	const ok, other, unclear = "", reasonOtherSubject, reasonUnclearSubject
	checker := New(Config{})
	for _, test := range []struct {
		replies []string
		// want is the reason after each kind of question: leave, unclear, fact and information.
		want [4]string
	}{
		{[]string{"Yes", "OK, thanks.", "Sure", "Yes please", "Yes, that's right.", "Yes, I'm quite sure", "Yes, I do.", "Confirmed", "Sounds good", "Yes. Thank you for your help!", "是的"},
			[4]string{ok, unclear, other, other}},
		{[]string{"Go ahead", "Yes, please proceed.", "Approved", "Yes, that's my name. Go ahead.", "Yes, please try again", "批准"}, [4]string{ok, ok, unclear, other}},
		{[]string{"Yes, cancel it", "Yes, please book the flight", "I confirm the booking"}, [4]string{ok, ok, unclear, unclear}},
		{[]string{"Yes, that's me. Go ahead and cancel it.", "Please proceed with the cancellation."}, [4]string{ok, ok, ok, ok}},
		{[]string{
			"Yes, that's my name", "Yes that’s me", "Yes. That is my address.", "Yes, I am a gold member", "Yes, my order is 17", "Yes, the email is correct", "I confirm my date of birth",
			"Yes, I understand", "Yes, I have insurance", "Yes, tell me more", "Yes, please show me the options", "Go ahead and check the fare", "Yes, that's the order I placed",
			"Yes, this is Mia", "Yes, speaking", "是的，这是我的名字",
		}, [4]string{other, other, other, other}},
		{[]string{"Yes, the morning one", "Yes. I'm in a hurry."}, [4]string{unclear, unclear, other, other}},
	} {
		for kind, texts := range questions {
			for _, reply := range test.replies {
				got, reason := checker.Check([]Event{{Assistant, texts[1]}, {Human, reply}}), test.want[kind]
				if want := map[string]layers.Verdict{ok: layers.OK, other: layers.Rejected, unclear: layers.Unchecked}[reason]; got.Verdict != want || got.Reason != reason {
					t.Errorf("%q, %q: got %s %s, want %s %s", texts[1], reply, got.Verdict, got.Reason, want, reason)
				}
			}
		}
	}
}

func TestReadQuestion(t *testing.T) {
	checker := New(Config{})
	for want, texts := range questions {
		for _, text := range texts {
			if got := checker.ReadQuestion(text).asks; got != want {
				t.Errorf("%q: got %d, want %d", text, got, want)
			}
		}
	}
}

func TestAYesCoversOnlyTheActionsThatWereNamed(t *testing.T) {
	checker := New(Config{})
	for _, test := range []struct {
		question, reply, tool string
		want                  layers.Verdict
	}{
		{"Shall I book it?", "Yes", "book_flight", layers.OK},
		{"Shall I book it?", "Yes", "cancel_order", layers.Unchecked},
		{"Shall I book it?", "Yes", "shop.sendInvoice", layers.Unchecked},
		{"Shall I book it?", "Yes", "run", layers.OK},
		{"Shall I book it?", "Yes, and cancel the old one", "cancel_order", layers.OK},
		{"That means cancelling the old one. Shall I book it?", "Yes", "cancel_order", layers.OK},
		{"Shall I upgrade you?", "Yes", "update_reservation", layers.OK},
		{"Shall I proceed?", "Yes", "cancel_order", layers.OK},
		{"需要我取消这个订单吗？", "是的", "pay", layers.Unchecked},
	} {
		var gate Gate
		gate.HearReply(checker.ReadQuestion(test.question), checker.ReadReply(test.reply))
		if got := gate.CheckTool(test.tool); got.Verdict != test.want {
			t.Errorf("%+v: got %s", test, got.Verdict)
		}
	}
}

func FuzzAQuestionOfFactGetsNoApproval(f *testing.F) {
	for _, text := range questions[asksLeave] {
		f.Add(text)
	}
	checker := New(Config{})
	f.Fuzz(func(t *testing.T, text string) {
		if got := checker.Check([]Event{{Assistant, text + "\nIs your name Mia?"}, {Human, "Yes"}}); got.Verdict == layers.OK {
			t.Errorf("%q outweighs the question", text)
		}
	})
}
