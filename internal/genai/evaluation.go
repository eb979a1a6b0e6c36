package genai

// The conventions' event for an evaluator's result, and its attributes.
const (
	EventEvaluation      = "gen_ai.evaluation.result"
	KeyEvaluationName    = "gen_ai.evaluation.name"
	KeyEvaluationLabel   = "gen_ai.evaluation.score.label"
	KeyEvaluationScore   = "gen_ai.evaluation.score.value"
	KeyEvaluationError   = "error.type"
	KeyEvaluatedResponse = "gen_ai.response.id"
)

// EvaluationKeys lists the attributes of that event that are read. Its explanation is content, and is not among them.
func EvaluationKeys() []string {
	return append([]string{KeyEvaluationName, KeyEvaluationLabel, KeyEvaluationScore, KeyEvaluationError, KeyEvaluatedResponse}, ConversationKeys()...)
}
