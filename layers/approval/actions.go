package approval

import (
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

// actions is a set of the kinds of action in actionWords.
type actions uint16

// actionWords has, for each kind of action, the verbs that do it and the other words that speak of it.
var actionWords = []struct{ verbs, others string }{
	{"cancel 取消", "cancels canceling cancelling canceled cancelled cancellation cancellations"},
	{"book rebook reserve buy purchase order 预订 购买 下单", "booking rebooking booked buying purchasing ordering"},
	{"change update modify edit upgrade downgrade add switch rename exchange reschedule 修改 更改 改签 升级",
		"changes changing updates updated updating modifying modification modifications upgrades upgrading downgrades downgrading adding switching exchanging"},
	{"delete remove drop erase wipe 删除", "deleting deletion removing removal dropping"},
	{"pay charge transfer wire 支付 付款 转账", "paying payment payments charged charging transferring"},
	{"refund return 退款", "refunded refunding returning"},
	{"send email post 发送", "sending emailing posting"},
	{"deploy release publish ship merge push 部署 发布 上线 合并", "deploying deployment releasing publishing merging pushing"},
}

var actionVerbs, actionMentions = indexActions()

func indexActions() (verbs, mentions map[string]actions) {
	verbs, mentions = map[string]actions{}, map[string]actions{}
	for i, words := range actionWords {
		for word := range strings.FieldsSeq(words.verbs) {
			verbs[word] = 1 << i
		}
		for word := range strings.FieldsSeq(words.verbs + " " + words.others) {
			mentions[word] = 1 << i
		}
	}
	return verbs, mentions
}

// actionAt returns the action that words begin with, by the given index. A Chinese word is two of them.
func actionAt(index map[string]actions, words []string) actions {
	if len(words) > 1 && len(words[0]) == len("取") {
		return index[words[0]] | index[words[0]+words[1]]
	}
	return index[words[0]]
}

func actionsIn(index map[string]actions, words []string) (found actions) {
	for i := range words {
		found |= actionAt(index, words[i:])
	}
	return found
}

var namePart = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)

// actionsOfTool returns the actions whose verbs are in a tool's name, such as cancel_order or sendInvoice.
// Only the first counts, since the rest is its object.
func actionsOfTool(name string) actions {
	for _, part := range namePart().FindAllString(name, -1) {
		if action := actionVerbs[strings.ToLower(part)]; action != 0 {
			return action
		}
	}
	return 0
}
