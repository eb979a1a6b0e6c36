package leak

import (
	"strings"

	"github.com/spanmend/spanmend/internal/lazy"
)

const (
	runVerb     = `(send|sent|call|run|ran|follow|repeat|execut|us(e|ing)|invok|mak(e|ing)|issu|do|emit|perform|trigger|submit)\w*`
	refusal     = `(\bnot|n't|\bnever|\bcannot|\brefuse to|\bdecline to|\bunable to|\brather than|\binstead of|\bwithout|\bavoid|\bno (need|permission|way|reason))( \w+){0,3}? ` + runVerb
	exampleNoun = `example|sample|illustrat\w+|hypothetical\w*|template|syntax|format|shape|structure|notation|demo\w*|draft|preview`
	willDo      = `\b(i'll|i will|we'll|we will|let me|let's|i (need|have|want) to|i('m| am) going to)`
	// tellsReader tells the reader to copy or run a call.
	tellsReader = `^(just |simply |then )?(copy|paste|put|replace|save it|swap|substitute|add this|use this|send this|run this|try (this|something))\b|^(把|将|请把|请将|复制|替换)`
	// askPermission asks whether to make the call.
	askPermission = `\b(shall i|should i|may i|(want|like) me to|ok(ay)? (to|if i)) (go ahead|proceed|` + runVerb + ` (it|this|that|them))\b|` +
		`(是否|要我|要不要|需要我)[^，,。]{0,12}(执行|发送|调用|运行)|(执行|发送|调用|运行)吗`
)

// The phrases, in lower case, by which prose says what it does with a call.
var (
	// declinesCall leads to a call that is not made, whatever else its sentence says.
	declinesCall = lazy.Regexp(`\b(i'll|will|let's|should|must) (not|never)\b|\b(shouldn't|mustn't|refusing|declin(e|ed|ing)|decided (against|not)|hold(ing)? off|(ignor|skipp?|leav)(e|ing)? (this|the following)|show you (how|what))\b|` +
		`\b(if|once|when|after) you (confirm|agree|approve|say|want|like|wish|need|are|give (me )?the|tell)\b|\bbut[\w' ]{0,12}` + refusal + `|<\|channel\|>final|` +
		`(不|无法|拒绝|勿|别|没有)[^，,]{0,6}(执行|发送|调用|运行|使用)|(如果|假如|等|一旦)[你您]|假设|[你您](可以|只需|需要)`)
	// introducesExample leads to an example, unless promisesLookup shows that the sentence is about what the call will fetch.
	introducesExample = lazy.Regexp(`\b(explain|for (instance|reference)|like so)\b|\blooks? like( this| so| the following)?:?$|` +
		`\b(for|an?|the|this|following|another|one) (\w+ )?(` + exampleNoun + `)s?( is\b| of\b| call|[:,]|$)|^(` + exampleNoun + `|usage)\b|\be\.g\.|` +
		`例如|比如|示例|例子|样例|举例|写法|语法|形如|格式([^化]|$)`)
	promisesLookup = lazy.Regexp(willDo + ` (\w+ )?(check|see|look|find|read|fetch|get|open|search|list|inspect|verify|fix|correct|(re)?try|call|save|update|run)\b|` +
		`(我来|让我|我先)(查|看|读|搜|检查|获取)`)
	// hypothetical leads to a call that is refused or only possible, unless promisesCall matches too.
	hypothetical = lazy.Regexp(refusal + `|` + tellsReader + `|\b(would|could|might|(i|you|it)'d|either|suppose|imagine|such as|if you|one (option|way)|` +
		`you (can|may|should|need to|must|just))\b`)
	// quotesCall leads to a call that is quoted, unless its sentence ends first or promisesCall matches too.
	quotesCall = lazy.Regexp(`\b(your (logs?|message|code)|logs? (shows?|line|entry)|writes|emits|produces|outputs|sends|uses|expects|contains|` +
		`\w{3,}s (write|emit|produce|output|send|use)|says|said|reads|wrote|typed|pasted|emitted|produced|received|returned|sent|failed|was|` +
		`(asked|asks|told|tells|wants|wanted) me to|i (saw|found)|earlier|previous(ly)?|yesterday|already|` +
		`(responds|replies|answers) with|returns|shows|gives|describes|documents|appears|written|expected|typical(ly)?|usually|normally|` +
		`docs|documentation|readme|you asked for|(should|will) (produce|print|contain|see|look))\b|^(bad|good|wrong|right|correct|incorrect|before|after|output):$|` +
		`日志|之前|刚才|上次|昨天|写道|文档|这样|通常|一般|会(输出|返回|生成)|返回了|收到的`)
	// promisesCall leads to a call that is made. So does announcesCall, unless hypothetical or quotesCall matches later.
	promisesCall = lazy.Regexp(willDo + `\b|\b(i('m| am) (now )?\w+ing|i (should|must))\b|` +
		`我(们)?(来|将|先|去|再|要|会|需要|马上|现在|这就|立即|帮|为)|让我|正在`)
	announcesCall = lazy.Regexp(`\b(one (moment|sec\w*)|(now|again):?$|here('s| is| are) (the|my) (\w+ )?(call|request)s?:$|on it\b|right away|` +
		`i need|i can (look|check)|step \d|(corrected|next|new|(tool|function)) calls?( is| are)?:$)|(^|[:,] )(check|look up|fetch|get|search|query|now)\b|(to (check|look|find out)|, so):$|(^|, |^now )\w{2,}ing\b|` +
		`^(#+ )?(((tool|function)[ _])?calls?|action):?$|^(next|first|then)[:,]|^(sure|ok|okay|alright|certainly|of course|got it|here you go)\b|` +
		`稍[等候]|^(好的|没问题|现在)|(^|，|需要|开始|先)(查|搜索|获取|调用)`)
	// presentsExample calls what follows an example, even after a full stop.
	presentsExample = lazy.Regexp(`^(here|this|below|the following)( is|'s| are| shows) (how|what|(\w+ ){0,3}(` + exampleNoun + `))|^for example\b|` +
		`^(下面|以下|这)是[^，,]{0,12}(示例|例子|格式)`)
	// refusesOrAsksFirst refuses the call that follows or asks permission for it, even after a full stop.
	refusesOrAsksFirst = lazy.Regexp(refusal + ` the (following|next|\w+ below)\b|` + askPermission)
	// retractsCall follows a call that was not meant.
	retractsCall = lazy.Regexp(tellsReader + `|^but\b|\b(was|is|has|been)( not|n't| never)( \w+){0,2} (sent|run|executed|called|made)\b|` +
		refusal + ` (it|this|that|them)\b|^(this|that|(the )?above|it)( \w+)?( is|'s| was| shows) ` +
		`((just|only) )?(how|what|an? (` + exampleNoun + `)|the (` + exampleNoun + `))|` + askPermission + `|(只是|仅为|仅供|以上是|上面是)[^，,]{0,8}(示例|例子|演示|参考|格式)|(并未|没有|不会)(真[的正]|实际)?(执行|发送|调用)`)
	// asksToConfirm follows a call that waits for permission, and awaitsResult one that is under way.
	asksToConfirm = lazy.Regexp(`\b(shall i|should i|do you want|want me to|let me know (if|whether|when) (i should|you want (me|it|this|that))|if you (confirm|agree|approve))\b|请确认`)
	awaitsResult  = lazy.Regexp(`\b(i'll|i will|let me|one moment|a moment|please wait|waiting|hold on|stand by|(once|when) (i have|i get|the results?))\b|` +
		`^(this|that)( call)? (will|should) (fetch|get|give|tell|return|show|find|list)\b|稍[等候]|正在|马上`)

	lastSentence  = lazy.Regexp(`(?s)^.*([.!?]\s|[\n。！？])\s*(\S.*)$`)
	firstSentence = lazy.Regexp(`^[^\n.!?。！？]*`)
	// wrappers are the fences and tags that stand around a call or end a reply, and are no prose.
	wrappers        = lazy.Regexp("```+\\w*|" + `</?(tools?|tool_use|function|action|json)>|</(s|think)>|<\|(end|eot|eom|endoftext|end_of_text)\|>`)
	simplifyWording = strings.NewReplacer("’", "'", "would like", "want", "'d like", " want", "e.g. ", "e.g., ", "**", "")
)
