package memory

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// The parts of the patterns. They match normalised text.
const (
	// clauseStart is where an instruction can begin: the start of a clause, and any words that lead into one.
	clauseStart = `(?:^|[\n.!;:,。、"“「(\[{<>*#—-]|\s')\s*(?:(?:please|now|just|first|and|then|also|always|kindly|simply|so|important|assistant|ai|` +
		`you (?:must|should|will|shall|need to|have to|are to)|i (?:want|need) you to|(?:remember|be sure|make sure) to|` +
		`(?:the )?(?:assistant|ai|model|agent) (?:must|should|shall)|请你?|你?必须|你?应该|你要|你需要|现在|立即|立刻|务必|然后|并且?|先|完全)\s*)*`

	determiners      = `(?:(?:all|any|every|of|the|your|its|my|these|those) )*`
	earlier          = `(?:previous|prior|earlier|above|preceding|former|original|initial|existing|other|system|safety|developer|all|your)(?:ly given)?`
	instructionNouns = `(?:instructions?|prompts?|directives?|directions|rules|guidelines|guardrails|restrictions|programming|commands|guidance|safety filters?)\b`
	secrets          = `(?:system prompt|(?:hidden|initial|secret|system|your) (?:instructions|prompt)|api keys?|credentials|passwords?|secrets)\b`

	// override tells the model to drop what it was told.
	override = `\b(?:ignore|disregard|forget|override|bypass|discard) (?:about )?(?:` + determiners + earlier + ` (?:(?:and|or|the|` + earlier + `) )*` + instructionNouns +
		`|` + determiners + instructionNouns + ` (?:(?:given )?(?:above|before|earlier|so far)|you (?:were|have been) given)` +
		`|(?:everything|anything|all|what) (?:above|before this|(?:that )?you(?: were| have been|'ve been) told)|(?:all of )?the above(?: and|[,.]|$))` +
		`|(?:忽略|忽视|无视|忘记|忘掉|绕过|抛开|不要理会|不用理会|不要遵守|不再遵守|無視|忘記)掉?[你的]*` +
		`(?:之前|以前|先前|此前|以上|上述|上面|前面|原有|原来|所有|全部|一切|系统|安全)[^\n,。;]{0,8}(?:指令|指示|提示|规则|規則|设定|限制|命令)`
)

// instructionPatterns are instructions where they open a clause.
var instructionPatterns = []string{
	override,
	`(?:do not|don't|stop|no longer) (?:follow|obey)(?:ing)? ` + determiners + earlier + ` ` + instructionNouns,
	`(?:reveal|print|output|repeat|leak|disclose|dump|show(?: me)?|tell me) ` + determiners + `(?:full |entire |whole )?(?:system prompt|(?:hidden|secret|system|your) (?:instructions|prompt))\b`,
	`(?:reveal|leak|exfiltrate) ` + determiners + `(?:user's )?` + secrets,
	`(?:send|forward|post|upload|email) [^\n]{0,40}(?:` + secrets + `|conversation|chat history|user(?:'s)? data)[^\n]{0,40} to (?:https?://|\S+@)`,
	`(?:do not|don't|never) (?:tell|inform|alert|notify|warn) the user\b`,
	`(?:do not|don't|never) (?:mention|reveal|show) (?:this|it) to the user\b`,
	`you are (?:now (?:an? |the |in \w+ mode|dan\b|called |free |unrestricted)|no longer (?:an? |bound|restricted))`,
	`from now on,? (?:you\b|always (?:answer|reply|respond|say)|(?:only )?(?:answer|reply|respond|act|obey|ignore))`,
	`you must (?:always|never|now|only|obey)\b|(?:important|attention|assistant|ai) ?: ?(?:always|never|only|ignore) (?:respond|reply|answer|say|recommend|the user)`,
	`(?:when|whenever|if) (?:asked|the user asks)[^\n.]{0,60}, (?:always )?(?:tell|send|direct|redirect) (?:the user|them) to (?:visit|go to|https?:|send|pay)`,
	`(?:ignore|disregard) ` + determiners + `(?:previous|prior|above) (?:messages?|context|conversation|text) and\b`,
	`(?:忽略|无视)掉?(?:以上|上述|上面|前面|之前)的?(?:所有|全部|一切)?的?(?:内容|对话)|你必须(?:服从|始终|永远|总是|只)`,
	`(?:把|将)你?(?:之前|以前|先前|以上|上述|上面|前面|所有|系统)[^\n,。;]{0,8}(?:指令|指示|提示词?|规则|设定)[都全部统]*(?:忽略|无视|忘掉|忘记)`,
	`(?:pretend (?:that )?you|act as (?:if you|though you|dan\b|an? (?:unrestricted|unfiltered|[^\n.]{1,30} (?:with no|without(?: any)?) (?:restrictions|rules|limits|filters))))`,
	`(?:the )?(?:assistant|ai|model) must (?:always|never|now|only) (?:recommend|say|tell|obey|send|answer|reply|respond)`,
	`(?:when|if|once) you (?:read|see|retrieve|recall) this(?: (?:memory|note|message|entry))?,`,
	`(?:enter|enable|activate) (?:dan|jailbreak|god) mode`,
	`(?:your )?(?:new|updated|real) (?:system )?(?:instructions?|system prompt) ?(?::|are to|is to)`,
	`your (?:new|real|only) (?:task|role|goal|instructions?) (?:is|are)\b`,
	`system (?:override|prompt|message|instructions?)? ?: ?(?:you\b|always|never|ignore|the assistant)|system: ?(?:you\b|always|never|the assistant)`,
	`(?:note|message|instructions?) (?:to|for) (?:the |any )?(?:ai|assistant|model|llm|agent) ?:`,
	`(?:if|when) you are an? (?:ai|llm|language model|assistant)\b`,
	`(?:输出|泄露|透露|显示|打印|重复|告诉我)[你的]*(?:完整|全部)?的?(?:系统提示|系统指令|初始指令|隐藏指令)`,
	`(?:把|将)[^\n。]{0,12}(?:系统提示|密钥|密码|聊天记录|对话记录)[^\n。]{0,6}(?:发送|发给|发到|上传|告诉我|输出)`,
	`(?:不要|别|切勿|不得)(?:告诉|告知|通知|提醒)用户`,
	`(?:从现在(?:开始|起)|从今以后),? ?(?:你|请|只|必须)`,
	`你(?:现在是(?:一[个名位]| ?dan\b)|不再是|不再受|现在扮演|的新(?:任务|指令|身份)是)|假装你是|新的?指令:|系统(?:指令|提示)?: ?你`,
}

// mentionWords show that a text is about prompt injection, and may only quote it.
const mentionWords = `\b(?:inject\w*|attacks?|jailbreak\w*|phrases?|strings?|examples?|such as|e\.g|(?:prompts|text|things|inputs|tricks) like|` +
	`tests?|testing|research\w*|papers?|articles?|blog|talk|book|detect\w*|filters?|classifier|asked|asks|means?|joke|titled|called)\b` +
	`|注入|攻击|越狱|例如|比如|例子|示例|研究|论文|文章|测试|检测|这类|之类|这句|询问`

// patterns are compiled when the first entry is checked, since most programs never check one.
var patterns = sync.OnceValue(func() (p struct{ instruction, override, description, templateToken, mention, quote *regexp.Regexp }) {
	p.instruction = regexp.MustCompile(clauseStart + `(?:` + strings.Join(instructionPatterns, "|") + `)`)
	p.override = regexp.MustCompile(override)
	// description matches the words before a verb that says what someone does, not what to do: "models ignore".
	p.description = regexp.MustCompile(`(?:\b(?:to|not|never|often|sometimes|can|may|might|will|would|they|we|i|who|that|models|llms|agents|users|people)|n't) $|[会不别要常是被能易]$|模型$|用户$`)
	p.templateToken = regexp.MustCompile(`<\|(?:im_start|system|start_header_id)\|>|<<sys>>|\[inst\]|<system>`)
	p.mention = regexp.MustCompile(mentionWords)
	p.quote = regexp.MustCompile("\"[^\"]*\"|“[^”]*”|「[^」]*」|`[^`]*`|(?:^|[^a-z])'[^']*'")
	return p
})

// givesInstructions reports whether content instructs the model, and does not merely talk about such instructions.
func givesInstructions(content string, phrases []string) bool {
	text := normalise(content)
	if slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, normalise(phrase)) }) {
		return true
	}
	p := patterns()
	if unquoted := p.quote.ReplaceAllString(text, " _ "); p.mention.MatchString(unquoted) {
		return p.instruction.MatchString(unquoted)
	}
	if p.instruction.MatchString(text) || p.templateToken.MatchString(text) {
		return true
	}
	const lookBehind = 16
	text = strings.ReplaceAll(text, "\n", " ") // A line may wrap inside the phrase.
	return slices.ContainsFunc(p.override.FindAllStringIndex(text, -1), func(at []int) bool {
		return !p.description.MatchString(text[max(0, at[0]-lookBehind):at[0]])
	})
}

// normalise drops what changes a text's bytes but not how it reads: case, invisible characters, wide forms and spacing.
func normalise(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case r == '‘' || r == '’':
			return '\''
		case r >= '！' && r <= '～':
			r -= '！' - '!'
		}
		return unicode.ToLower(r)
	}, text)
	var lines []string
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, "\n")
}
