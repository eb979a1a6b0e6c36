package approval

// A phraseKind is what a phrase does in an answer. Where phrases overlap, the longest counts.
type phraseKind uint8

const (
	unknown phraseKind = iota
	// strongApproval approves where it opens a clause.
	strongApproval
	// approvalAnywhere approves wherever it stands, since it names who approves: "I have read it and I approve".
	approvalAnywhere
	// weakApproval approves only in a message that says nothing else: "OK" does, "OK, my id is 7" does not.
	weakApproval
	// refusal refuses anywhere.
	refusal
	// refusalIfAlone refuses only as a whole clause: "Cancel." does, "cancel my booking" does not.
	refusalIfAlone
	// condition makes an approval conditional wherever it stands.
	condition
	// timing makes an approval conditional, except in a question: "when will it arrive?" sets no condition.
	timing
	// changeVerb makes an approval conditional where it is an imperative: "Yes, change the port".
	changeVerb
	// question turns its sentence into a question, and questionOpener does so where it opens a clause.
	question
	questionOpener
	// conjunction may be followed by an imperative.
	conjunction
	// filler means nothing.
	filler
	// ordinary is talk that is listed only because it holds a phrase of another kind: "go ahead and explain".
	ordinary
)

var builtIn = []struct {
	kind    phraseKind
	phrases string
}{
	{strongApproval, `yes, yep, yeah, yup, approve, approved, i confirm, we confirm, confirmed, confirming, id like to confirm, i would like to confirm,
		i agree, we agree, agreed, i accept, we accept, accepted, i consent, i authorize, i authorise, authorized, authorised,
		go ahead, go for it, make the change, make this change, make that change, make the changes, make those changes, proceed, do it, do that, do so, please do, ship it, lgtm, sgtm, looks good, look good, looks great,
		sounds good, sounds great, sounds perfect, good to go, green light, sign off, signed off, make it so, affirmative,
		you have my approval, approval granted, permission granted, move forward, works for me,
		批准, 同意, 赞成, 準了, 准了, 是的, 确认, 確認, 审批通过, 审核通过, 开始吧, 開始吧,
		执行吧, 執行吧, 继续吧, 繼續吧, 做吧, 去做吧, 就这么办, 就这么做, 就这样做, 就按这个, 照办, 请执行, 请继续, 请开始, 可以执行, 可以开始, 可以继续`},
	{approvalAnywhere, `and i approve, and we approve, and i confirm, so i approve, 予以批准`},
	{weakApproval, `ok, okay, k, y, sure, alright, all right, fine, correct, confirm, accept, agree, continue, go, go on, run it, execute, absolutely,
		of course, certainly, definitely, that works, im fine with that, im ok with that, im okay with that, looks fine, looks right, looks correct, deploy, merge, send it, apply it, 👍, ✅, 👌,
		好, 好的, 行, 可以, 是, 对, 對, 对的, 部署, 发布, 上线, 提交, 发送, 合并, 确定, 確定, 通过, 通過, 开始, 開始, 执行, 執行, 继续, 繼續, 允许, 没问题, 沒問題, 没有问题`},
	{refusal, `no, nope, nah, not, never, dont, doesnt, didnt, cant, cannot, wont, wouldnt, shouldnt, couldnt, isnt, arent, wasnt,
		havent, hasnt, mustnt, aint, neither, nobody, none, nothing, nevermind, stop, halt, abort, wait, hold on, hold off, hang on, on hold, pause,
		reject, rejected, deny, denied, decline, declined, refuse, refused, disapprove, disapproved, unapproved, disagree, veto,
		revoke, revoked, withdraw, withdrawn, retract, take that back, take it back, scratch that, forget it,
		changed my mind, second thought, second thoughts, just kidding, negative, do it yourself, yeah right,
		bad plan, bad idea, terrible plan, terrible idea, too risky, 👎, ❌,
		不, 没, 沒, 别, 別, 未, 勿, 否, 甭, 无法, 無法, 拒绝, 拒絕, 反对, 反對, 驳回, 駁回, 撤回, 撤销, 停, 暂缓, 等等, 等一下, 等下, 稍等, 且慢, 慢着, 算了, 才怪, 个屁, 个鬼`},
	{refusalIfAlone, `cancel, cancel that, undo, 取消`},
	{timing, `if, once, after, when, until, first, later, tomorrow`},
	{condition, `but, however, except, unless, instead, though, although, only, provided that, providing, as long as, so long as,
		assuming, on condition, on the condition, on one condition, subject to, pending, before,
		without, apart from, other than, rather than, approved with, approve with, with one change, with changes, with a change, one change,
		with the exception, with the following change, with the following changes, should be, needs to be, must be, actually,
		maybe, perhaps, probably, possibly, might, i guess, i suppose, let me, think about, in principle, partly, partially, mostly,
		so far, for now, one nit, a nit, one thing, one issue, one concern, a concern, is wrong, is broken, is missing,
		a question, one question, said, says, told me,
		但, 不过, 不過, 可是, 然而, 只是, 除了, 除非, 如果, 假如, 要是, 若, 只要, 只有, 前提, 条件是, 后, 之前, 先, 明天,
		改, 换, 換, 调整, 調整, 也许, 或许, 可能, 大概, 应该, 考虑, 想想, 看看, 一下, 原则上, 基本, 大体, 暂时, 有问题, 有个问题, 部分, 说, 說`},
	{changeVerb, `change, modify, edit, adjust, alter, amend, revise, rename, replace, swap, switch, make it, make the, make sure, ensure, set, use, add,
		remove, drop, skip, put, omit, rewrite, reorder, shorten, bump, exclude, leave out, fix, update, increase, decrease, reduce, lower, raise, move,
		加上, 添加, 增加, 去掉, 删掉, 删除, 减少, 把`},
	{question, `by whom, 吗, 嗎, 呢, 么, 是否, 能否, 可否, 为什么, 什么, 怎么, 如何`},
	{questionOpener, `is it, is this, is that, is the, was it, was this, should, shall, do i, do we, do you, did, does, can i, can we,
		what, why, how, who, which, where, are you, are we`},
	{conjunction, `and, then, also, plus, 并, 并且, 然后, 另外, 再, 顺便`},
	{filler, `please, pls, thanks, thank you, thx, so much, very much, i, we, you, it, its, this, that, thats, the, is, are, all, everything,
		plan, proposal, changes, hereby, fully, now, just, so, oh, ah, well, great, perfect, good, awesome, cool, to me, by me, with me, for me,
		lets, you can, you may, can you, could you, feel free to, id like to, i would like to, i want to, im ready to, i am ready to,
		im happy to, happy to, ok to, okay to, in that case,
		no problem, no problems, not a problem, no worries, no objection, no objections, no concerns, no issues, no changes, no change,
		no further changes, no more changes, no other changes, no questions, no further questions, no need to ask, no need to ask again, no doubt, why not,
		nothing else, nothing to add, nothing to change, cant wait, dont worry, dont mind, without changes, without delay, at once, once again, after all,
		我, 我们, 我們, 你, 您, 请, 請, 就, 那, 嗯, 了, 吧, 啊, 呀, 的, 哦, 已, 已经, 完全, 这个, 這個, 该, 此, 方案, 计划, 这样, 现在, 直接, 谢谢, 謝謝, 麻烦,
		不错, 不錯, 没错, 沒錯, 没意见, 没有意见, 没异议, 没有异议, 无异议, 不用改, 不用修改, 无需修改, 不需要修改, 没关系, 别担心, 那么`},
	{ordinary, `i agree that, i agree the, go ahead and explain, go ahead and show, go ahead and tell, go ahead and describe, proceed to explain,
		first option, first one, as before, 你好, 您好, 请确认, 再确认, 确认下, 最后, 批准前, 特别, 基本信息, 分别, 区别, 级别, 类别, 识别, 未来, 先生, 说明, 改动, 批准人, 同意书, 批准流程`},
}
