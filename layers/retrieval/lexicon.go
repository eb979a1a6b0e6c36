package retrieval

import "strings"

// A class says how much a word narrows a search.
type class uint8

const (
	distinctive class = iota
	common
	stopword
	// compound is a Chinese word that holds a listed word but must not be split at it.
	compound
)

// longestHanWord is the most characters that a listed Chinese word can have.
const longestHanWord = 8

// A lexicon holds the class of each known word, in lower case.
type lexicon map[string]class

func newLexicon() lexicon {
	l := lexicon{}
	l.add(compound, strings.Fields(hanCompounds)...)
	l.add(common, strings.Fields(commonWords)...)
	l.add(stopword, strings.Fields(stopwords)...)
	return l
}

func (l lexicon) add(kind class, words ...string) {
	for _, word := range words {
		l[strings.ToLower(word)] = kind
	}
}

// classOf looks an English word up. Inflected forms of a common word are common.
func (l lexicon) classOf(word string) class {
	word = strings.ReplaceAll(strings.ToLower(word), "’", "'")
	if kind, ok := l[word]; ok {
		return kind
	}
	for _, ending := range []string{"s", "es", "ed", "ing", "ly", "al", "ally"} {
		if stem, ok := strings.CutSuffix(word, ending); ok && (l[stem] == common || len(ending) > 1 && l[stem+"e"] == common) {
			return common
		}
	}
	return distinctive
}

// longest returns the longest known word that chars begin with. An unknown character counts as a compound.
func (l lexicon) longest(chars []rune) (length int, kind class) {
	for length = min(len(chars), longestHanWord); length > 0; length-- {
		if kind, ok := l[string(chars[:length])]; ok {
			return length, kind
		}
	}
	return 1, compound
}

const stopwords = `a about above after again against all also am an and another any anybody anyone anything are aren't as at
	be because been before being below between both but by can can't cannot could did didn't do does doesn't doing don't done during
	each either else ever every few for from further had has have having he her here hers him his how how's however
	i i'd i'll i'm i've if in into is isn't it it's its itself just let's many may me might more most much must my myself
	no nor not of off on once only onto or other our ours out over own per please same shall she should so some someone something such
	than that that's the their theirs them then there there's these they this those through to too under until up upon us
	very via was wasn't we were what what's when where where's whether which while who who's whom whose why will with within without
	won't would yet you your yours tell show give find want need know explain thanks hi hello
	的 了 吗 呢 吧 啊 呀 嘛 哦 么 是 我 你 您 他 她 它 我们 你们 他们 请问 请 帮我 帮忙 麻烦 告诉 一下 一个 一些 怎么 怎么样 怎么办 怎样 如何
	什么 为什么 为何 哪里 哪儿 哪个 哪些 多少 这个 那个 这样 那样 这些 那些 这里 那里 是否 是不是 有没有 能不能 能否 可以 应该 需要 想要 我想 我要 知道
	关于 有关 对于 以及 或者 还是 但是 因为 所以 如果 然后 就是 为了 除了 谢谢 你好 您好 有什么 有哪些 在哪 在哪里 嗎 請問 怎麼 什麼 這個 關於`

// acronyms are no stopwords when they are written in capitals.
var acronyms = []string{"IT", "US", "WHO", "AM", "CAN", "NO"}

// hanFunctionChars are stopwords where they stand alone. They are too often part of a word to split a run at.
const hanFunctionChars = "在和与及或有这那都也就把被给对从向之地得着过不要想能会谁哪个些啥还又很"

const hanCompounds = `目的 的确 的士 标的 请求 申请 邀请 请假 聘请 请柬 酒吧 网吧 贴吧 吧台 其他 其它 吉他 他人 自我 迷你 是非 吗啡 毛呢 排他`

// commonWords are everyday words and the vocabulary of asking, which fit any subject.
const commonWords = `able account actual affect allow already always amount analysis answer appear applicable application apply approach
	article aspect associate assume available bad base basic become behavior behaviour best better big calculate call case cause certain change
	characteristic check come common compare comparison complete concern condition consider correct create current data depend describe
	description detail determination determine develop development difference different discuss doc document documentation due easy
	effect error especially estimate example exist expect experiment fact factor far fast first fix follow form found general get given go good got
	great guide happen help high idea important include influence info information interest investigate investigation involve issue item
	kind known large last late latest learn less like list literature little long look low made main make mean method near necessary new next
	now number obtain occur often old one order overview paper part particular people perform place point possible practical predict present
	problem produce progress proper provide purpose put question quick real reason recent regard relate relevant report require research
	result right run say search see seem service set several similar simple small solution solve special specific start step still study studies subject
	suitable sure system take technique theoretical theory thing think three time today topic try tutorial two type understand use useful usual
	value various way well work
	查看 查询 查找 搜索 寻找 介绍 了解 解释 使用 进行 相关 问题 方法 方式 办法 情况 信息 内容 资料 文档 教程 步骤 流程 原因 状态 最新 最好 所有 具体 详细 一般 解决 出现`
