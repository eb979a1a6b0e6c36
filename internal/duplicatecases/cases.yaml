# Each case is some spans, and what they come to when every call counts once.
#
# spans       A model call, unless `operation` names another or is `none` (a span that is not GenAI). `trace`, `id` and `parent`
#             are small numbers, and an id of 0 is none. `start` and `end` are seconds. `in` and `out` are tokens, where 0 is
#             not reported. `response` is the response id, and `scope` the instrumentation. `with` and `content` are further attributes.
#             `name` is the span's name, and `service` replaces the case's name as its service.
# want        The calls, their tokens, and how many tool verdicts are `ok` and `rejected`: from files and from ClickHouse alike.
# left_out    As in the report.
# mismatches  The parents whose usage disagrees with their calls'.
# in_line     What the processor's metrics give in place of `want`, and why. It sees the spans one at a time, as they end.

content:
  - &asks_for_oslo {gen_ai.input.messages: '[{"role":"user","content":"Weather in Oslo?"}]'}
  - &asks_for_rome {gen_ai.input.messages: '[{"role":"user","content":"Weather in Rome?"}]'}
  - &has_tools {gen_ai.tool.definitions: '[{"name":"weather","parameters":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}}]'}
  - &good_call {gen_ai.output.messages: '[{"role":"assistant","parts":[{"type":"tool_call","name":"weather","arguments":{"city":"Oslo"}}]}]'}
  - &bad_call {gen_ai.output.messages: '[{"role":"assistant","parts":[{"type":"tool_call","name":"weather","arguments":{}}]}]'}
  - &sdk {scope: com.anthropic.sdk.python, with: {gen_ai.provider.name: anthropic}}
  - &api {scope: com.anthropic.claude-platform, name: anthropic.messages.create, with: {gen_ai.provider.name: anthropic}}
  - &pass {<<: *api, name: anthropic.model_request, operation: none}
  - &compaction {<<: *pass, name: anthropic.compaction}
  - &compacted {gen_ai.provider.name: anthropic, anthropic.usage.compaction.input_tokens: 100, anthropic.usage.compaction.output_tokens: 20}
  - &litellm {scope: litellm, name: litellm_request}
  - &overwritten {scope: app, with: {metadata.usage_object: "{}"}}
  - &raw {scope: litellm, name: raw_gen_ai_request, operation: none}
  - &raw_10 {llm.anthropic.type: message, llm.anthropic.content: "[{'type': 'text', 'text': 'a'}]", llm.anthropic.usage: "{'input_tokens': 10, 'output_tokens': 3}"}
  - &raw_20 {<<: *raw_10, llm.anthropic.usage: "{'input_tokens': 20, 'output_tokens': 4}"}

cases:
  - name: a span sent three times
    spans:
      - {id: 1, end: 2, in: 10, out: 3}
      - {id: 1, end: 2, in: 10, out: 3}
      - {id: 1, end: 2, in: 10, out: 3}
    want: {calls: 1, input: 10, output: 3}
    left_out: {copies: 2}
  - name: a span sent again with its final counts, and the same end
    spans:
      - {id: 1, end: 2, in: 10, out: 3}
      - {id: 1, end: 2, in: 10, out: 75}
      - {id: 1, end: 2, in: 10, out: 3}
    want: {calls: 1, input: 10, output: 75}
    left_out: {copies: 2}
  - name: a span that is not GenAI, sent twice
    spans:
      - {id: 2, parent: 1, end: 1, in: 10, out: 3}
      - {operation: none, id: 1, end: 2}
      - {operation: none, id: 1, end: 2}
    want: {calls: 1, input: 10, output: 3}
    left_out: {copies: 1}
  - name: two calls without span ids that start together
    spans:
      - {end: 2, in: 10, out: 3}
      - {end: 3, in: 20, out: 4}
    want: {calls: 2, input: 30, output: 7}
    in_line:
      why: Only the analyzer makes up ids for spans that have none.
      want: {calls: 1, input: 20, output: 4}
  - name: one id on two spans that start apart
    spans:
      - {id: 1, end: 2, in: 10, out: 3}
      - {id: 1, start: 5, end: 7, in: 10, out: 3}
    want: {calls: 2, input: 20, output: 6}
  - name: a partial record and the final one
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: r}
      - {id: 2, end: 6, in: 10, out: 75, response: r}
    want: {calls: 1, input: 10, output: 75}
    left_out: {twins: 1}
  - name: a partial record without the cache counts, and a later final one
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: r}
      - {id: 2, start: 3, end: 6, in: 10, out: 75, response: r, with: {gen_ai.usage.cache_read.input_tokens: 900}}
    want: {calls: 1, input: 910, output: 75}
    left_out: {twins: 1}
  - name: a gateway's record in a trace of its own
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: r}
      - {trace: 1, id: 2, start: 1, end: 2, in: 10, out: 3, response: r}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1}
    in_line:
      why: Each trace without a conversation id has a history of its own.
      want: {calls: 2, input: 20, output: 6}
  - name: another call starts between a call and a gateway's record
    spans:
      - {id: 1, end: 4, in: 10, out: 3, response: a}
      - {id: 2, start: 1, end: 4, in: 20, out: 4, response: b}
      - {trace: 1, id: 3, start: 2, end: 4, in: 10, out: 3, response: a}
    want: {calls: 2, input: 30, output: 7}
    left_out: {twins: 1}
    in_line:
      why: Each trace without a conversation id has a history of its own.
      want: {calls: 3, input: 40, output: 10}
  - name: a server that reuses its ids
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: r}
      - {trace: 1, id: 2, start: 60, end: 62, in: 10, out: 3, response: r}
      - {trace: 2, id: 3, start: 60, end: 62, in: 20, out: 3, response: r}
    want: {calls: 3, input: 40, output: 9}
  - name: a server that reuses an id within a trace, for prompts of different lengths
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: r}
      - {id: 2, start: 5, end: 7, in: 20, out: 4, response: r}
    want: {calls: 2, input: 30, output: 7}
  - name: a server that reuses an id within a trace, for different prompts of one length
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: r, content: *asks_for_oslo}
      - {id: 2, start: 5, end: 7, in: 10, out: 4, response: r, content: *asks_for_rome}
    want: {calls: 2, input: 20, output: 7}
  - name: a server that reuses an id within a trace, for different prompts without counts
    spans:
      - {id: 1, end: 2, response: r, content: {<<: [*asks_for_oslo, *has_tools, *good_call]}}
      - {id: 2, start: 5, end: 7, response: r, content: {<<: [*asks_for_rome, *has_tools, *bad_call]}}
    want: {calls: 2, ok: 1, rejected: 1}
  - name: one prompt recorded again later under its response id
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: r, content: *asks_for_oslo}
      - {id: 2, start: 5, end: 7, in: 10, out: 4, response: r, content: *asks_for_oslo}
    want: {calls: 1, input: 10, output: 4}
    left_out: {twins: 1}
  - name: a conversation's call recorded again in a later trace
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: r, with: {gen_ai.conversation.id: c}}
      - {trace: 1, id: 2, start: 60, end: 62, in: 10, out: 3, response: r, with: {gen_ai.conversation.id: c}}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1}
  - name: the same, from a server that is seen to reuse the id
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: r, with: {gen_ai.conversation.id: c}}
      - {trace: 1, id: 2, start: 60, end: 62, in: 10, out: 3, response: r, with: {gen_ai.conversation.id: c}}
      - {trace: 2, id: 3, start: 90, end: 92, in: 10, out: 3, response: r}
    want: {calls: 3, input: 30, output: 9}
    in_line:
      why: The call that shows the reuse comes later, and in another conversation.
      want: {calls: 2, input: 20, output: 6}
  - name: a gateway's record, from a server that is seen to reuse the id
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: r}
      - {trace: 1, id: 2, start: 1, end: 2, in: 10, out: 3, response: r}
      - {trace: 2, id: 3, start: 90, end: 92, in: 20, out: 4, response: r}
    want: {calls: 2, input: 30, output: 7}
    left_out: {twins: 1}
    in_line:
      why: Each trace without a conversation id has a history of its own.
      want: {calls: 3, input: 40, output: 10}
  - name: a duplicate without content, which ends first
    spans:
      - {id: 2, parent: 1, end: 2, in: 10, out: 3, response: r}
      - {id: 1, end: 3, in: 10, out: 3, response: r, content: {<<: [*has_tools, *bad_call]}}
    want: {calls: 1, input: 10, output: 3, rejected: 1}
    left_out: {twins: 1}
  - name: duplicates of which only the later has the tool's schema
    spans:
      - {id: 2, parent: 1, end: 2, in: 10, out: 3, response: r, content: *bad_call}
      - {id: 1, end: 3, in: 10, out: 3, response: r, content: {<<: [*has_tools, *bad_call]}}
    want: {calls: 1, input: 10, output: 3, rejected: 1}
    left_out: {twins: 1}
    in_line:
      why: The first verdict is already counted, and a counter cannot go down.
      want: {calls: 1, input: 10, output: 3, ok: 1}
  - name: duplicates that checked as much, of which the shorter found a fault
    spans:
      - {id: 2, parent: 1, end: 2, in: 10, out: 3, response: r, content: {<<: [*has_tools, *bad_call]}}
      - {id: 1, end: 3, in: 10, out: 3, response: r, content: {<<: [*has_tools, *good_call]}}
    want: {calls: 1, input: 10, output: 3, rejected: 1}
    left_out: {twins: 1}
  - name: parallel calls with equal counts
    spans:
      - {id: 1, end: 2, in: 10, out: 3, response: a}
      - {id: 2, end: 2, in: 10, out: 3, response: b}
    want: {calls: 2, input: 20, output: 6}
  - name: a duplicate nested below another span
    spans:
      - {id: 1, end: 4, in: 10, out: 3}
      - {operation: none, id: 2, parent: 1, end: 4}
      - {id: 3, parent: 2, start: 1, end: 3, in: 10, out: 3}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1}
  - name: a nested duplicate whose counts were dropped
    spans:
      - {id: 1, end: 4}
      - {id: 2, parent: 1, start: 1, end: 3, in: 10, out: 3}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1}
    in_line:
      why: Only the trace's tree shows that no other call is nested in the outer one.
      want: {calls: 2, input: 10, output: 3}
  - name: a nested duplicate that alone has counts and an id
    spans:
      - {id: 1, end: 4}
      - {id: 2, parent: 1, start: 1, end: 3, in: 10, out: 3, response: r}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1}
    in_line:
      why: Only the trace's tree shows that no other call is nested in the outer one.
      want: {calls: 2, input: 10, output: 3}
  - name: a nested call with another response
    spans:
      - {id: 1, end: 4, in: 10, out: 3, response: a}
      - {id: 2, parent: 1, start: 1, end: 3, in: 10, out: 3, response: b}
    want: {calls: 2, input: 20, output: 6}
  - name: a nested call with other output
    spans:
      - {id: 1, end: 4, in: 10, out: 3}
      - {id: 2, parent: 1, start: 1, end: 3, in: 10, out: 5}
    want: {calls: 2, input: 20, output: 8}
  - name: a duplicate outside the agent's tree
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 10, out: 3}
      - {id: 2, start: 1, end: 4, in: 10, out: 3, scope: sdk}
      - {id: 3, parent: 1, start: 2, end: 4, in: 10, out: 3, scope: framework}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1, repeating_parents: 1}
  - name: two instrumentations, each with its own agent
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 30, out: 7}
      - {operation: invoke_agent, id: 2, end: 9, in: 30, out: 7}
      - {id: 3, parent: 1, end: 3, in: 10, out: 3, response: a}
      - {id: 4, parent: 2, end: 3, in: 10, out: 3, response: a}
      - {id: 5, parent: 2, start: 5, end: 8, in: 20, out: 4, response: b}
      - {id: 6, parent: 1, start: 5, end: 8, in: 20, out: 4, response: b}
    want: {calls: 2, input: 30, output: 7}
    left_out: {twins: 2, repeating_parents: 2}
  - name: two agents over one call
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 10, out: 3}
      - {operation: invoke_agent, id: 2, end: 9, in: 10, out: 3}
      - {id: 3, parent: 1, end: 3, in: 10, out: 3, response: a}
      - {id: 4, parent: 2, end: 3, in: 10, out: 3, response: a}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1, repeating_parents: 2}
  - name: duplicates under an agent that doubles them
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 20, out: 6}
      - {id: 3, parent: 1, end: 3, in: 10, out: 3, response: a}
      - {id: 4, parent: 3, end: 3, in: 10, out: 3, response: a}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1, repeating_parents: 1}
    mismatches: ["input_tokens 20, not 10 from 1 calls ending in 10"]
  - name: agents within agents repeat their calls
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 30, out: 7}
      - {operation: invoke_agent, id: 2, parent: 1, end: 4, in: 10, out: 3}
      - {id: 3, parent: 2, end: 3, in: 10, out: 3}
      - {id: 4, parent: 1, start: 5, end: 8, in: 20, out: 4}
    want: {calls: 2, input: 30, output: 7}
    left_out: {repeating_parents: 2}
  - name: a chat span that wraps a tool loop
    spans:
      - {id: 1, end: 9, in: 30, out: 7, response: b}
      - {id: 2, parent: 1, end: 3, in: 10, out: 3, response: a}
      - {id: 3, parent: 1, start: 5, end: 8, in: 20, out: 4, response: b}
    want: {calls: 2, input: 30, output: 7}
    left_out: {repeating_parents: 1}
    in_line:
      why: Only the trace's tree shows that the outer span sums up the others.
      want: {calls: 2, input: 40, output: 10}
  - name: a chat span that wraps a tool loop, with its last call's id and input
    spans:
      - {id: 1, end: 9, in: 20, out: 7, response: b}
      - {id: 2, parent: 1, end: 3, in: 10, out: 3, response: a}
      - {id: 3, parent: 1, start: 5, end: 8, in: 20, out: 4, response: b}
    want: {calls: 2, input: 30, output: 7}
    left_out: {repeating_parents: 1}
    mismatches: ["input_tokens 20, not 30 from 2 calls ending in 20"]
    in_line:
      why: Only the trace's tree shows that the outer span sums up the others.
      want: {calls: 2, input: 30, output: 10}
  - name: a call with a response of its own, around two others
    spans:
      - {id: 1, end: 9, in: 30, out: 7, response: c}
      - {id: 2, parent: 1, end: 3, in: 10, out: 3, response: a}
      - {id: 3, parent: 1, start: 5, end: 8, in: 20, out: 4, response: b}
    want: {calls: 3, input: 60, output: 14}
  - name: a call around two more records of itself
    spans:
      - {id: 1, end: 9, in: 10, out: 3}
      - {id: 2, parent: 1, start: 1, end: 8, in: 10, out: 3, scope: sdk}
      - {id: 3, parent: 1, start: 2, end: 8, in: 10, out: 3, scope: framework}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 2}
  - name: a chat span that wraps parallel calls
    spans:
      - {id: 1, end: 9, in: 30, out: 7}
      - {id: 2, parent: 1, end: 5, in: 10, out: 3}
      - {id: 3, parent: 1, start: 1, end: 8, in: 20, out: 4}
    want: {calls: 2, input: 30, output: 7}
    left_out: {repeating_parents: 1}
    in_line:
      why: Only the trace's tree shows that the outer span sums up the others.
      want: {calls: 3, input: 60, output: 14}
  - name: an agent that leaves out its tool's call and its sub-agent's
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 10, out: 3}
      - {id: 2, parent: 1, end: 2, in: 10, out: 3}
      - {operation: execute_tool, id: 3, parent: 1, start: 3, end: 5}
      - {id: 4, parent: 3, start: 3, end: 4, in: 20, out: 4}
      - {operation: invoke_agent, id: 5, parent: 1, start: 6, end: 8, in: 5, out: 1}
      - {id: 6, parent: 5, start: 6, end: 7, in: 5, out: 1}
    want: {calls: 3, input: 35, output: 8}
    left_out: {repeating_parents: 2}
  - name: the same, with a plain span around its own call
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 10, out: 3}
      - {operation: none, id: 5, parent: 1, end: 2}
      - {id: 2, parent: 5, end: 2, in: 10, out: 3}
      - {operation: execute_tool, id: 3, parent: 1, start: 3, end: 5}
      - {id: 4, parent: 3, start: 3, end: 4, in: 20, out: 4}
    want: {calls: 2, input: 30, output: 7}
    left_out: {repeating_parents: 1}
  - name: an agent over a call that reports only its input
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 10}
      - {id: 2, parent: 1, end: 2, in: 10}
    want: {calls: 1, input: 10, output: 0}
    left_out: {repeating_parents: 1}
  - name: an agent that reports neither input nor output
    spans:
      - {operation: invoke_agent, id: 1, end: 9, with: {gen_ai.usage.cache_read.input_tokens: 0}}
      - {id: 2, parent: 1, end: 2, in: 10, out: 3}
    want: {calls: 1, input: 10, output: 3}
  - name: an agent whose input is a lower bound
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 4, out: 3, scope: "@traceloop/x", with: {gen_ai.system: anthropic}}
      - {id: 2, parent: 1, end: 2, in: 10, out: 3}
    want: {calls: 1, input: 10, output: 3}
    left_out: {repeating_parents: 1}
  - name: a lower bound above the calls
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 11, out: 3, scope: "@traceloop/x", with: {gen_ai.system: anthropic}}
      - {id: 2, parent: 1, end: 2, in: 10, out: 3}
    want: {calls: 1, input: 10, output: 3}
    left_out: {repeating_parents: 1}
    mismatches: ["input_tokens 11, not 10 from 1 calls ending in 10"]
  - name: usage only on nested agents
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 30, out: 7}
      - {operation: invoke_agent, id: 2, parent: 1, end: 4, in: 30, out: 7}
      - {id: 3, parent: 2, end: 3}
    want: {calls: 1, input: 30, output: 7}
    left_out: {repeating_parents: 1}
    in_line:
      why: Tokens on an agent are never counted, since only the trace's tree shows that no call repeats them.
      want: {calls: 1}
  - name: usage only on an agent, under Pydantic AI's keys
    spans:
      - {operation: invoke_agent, id: 1, end: 9, scope: pydantic-ai, with: {gen_ai.aggregated_usage.input_tokens: 30, gen_ai.aggregated_usage.output_tokens: 7}}
      - {id: 2, parent: 1, end: 3, scope: pydantic-ai}
    want: {calls: 1, input: 30, output: 7}
    in_line:
      why: Tokens on an agent are never counted, since only the trace's tree shows that no call repeats them.
      want: {calls: 1}
  - name: a call whose parent was lost
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 10, out: 3}
      - {id: 3, parent: 2, start: 1, end: 3, in: 10, out: 3}
      - {id: 4, parent: 2, start: 20, end: 23, in: 5, out: 1}
    want: {calls: 2, input: 15, output: 4}
    left_out: {repeating_parents: 1}
  - name: a parent that doubles its input
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 60, out: 7}
      - {id: 2, parent: 1, end: 3, in: 10, out: 3}
      - {id: 3, parent: 1, start: 5, end: 8, in: 20, out: 4}
    want: {calls: 2, input: 30, output: 7}
    left_out: {repeating_parents: 1}
    mismatches: ["input_tokens 60, not 30 from 2 calls ending in 20"]
  - name: a parent that disagrees on output alone
    spans:
      - {operation: invoke_agent, id: 1, end: 9, in: 10, out: 9}
      - {id: 2, parent: 1, end: 3, in: 10, out: 3}
    want: {calls: 1, input: 10, output: 3}
    left_out: {repeating_parents: 1}
    mismatches: ["output_tokens 9, not 3 from 1 calls ending in 3"]
  - name: embeddings
    spans:
      - {operation: embeddings, id: 1, end: 1, in: 500}
    want: {calls: 0, input: 0, output: 0}
    left_out: {other_operations: 1}
  - name: spans that are each other's parent
    spans:
      - {operation: none, id: 1, parent: 2}
      - {operation: none, id: 2, parent: 1}
      - {id: 3, parent: 3, end: 1, in: 10, out: 3}
    want: {calls: 1, input: 10, output: 3}
  - name: the Claude API's request, and its passes
    spans:
      - {<<: *api, id: 1, end: 9, in: 30, out: 7, response: r}
      - {<<: *pass, id: 2, parent: 1, end: 3, in: 10, out: 3}
      - {<<: *pass, id: 3, parent: 1, start: 5, end: 8, in: 20, out: 4}
    want: {calls: 1, input: 30, output: 7}
    left_out: {passes: 2}
  - name: the Claude API's request below the client's, from a service of its own
    spans:
      - {<<: *sdk, id: 1, end: 9, in: 30, out: 7, response: r}
      - {<<: *api, service: claude-platform, id: 2, parent: 1, end: 8, in: 30, out: 7, response: r}
      - {<<: *pass, service: claude-platform, id: 3, parent: 2, end: 3, in: 10, out: 3}
      - {<<: *pass, service: claude-platform, id: 4, parent: 2, start: 5, end: 7, in: 20, out: 4}
    want: {calls: 1, input: 30, output: 7}
    left_out: {twins: 1, passes: 2}
  - name: the Claude API's request arrives after the client's, and bills more
    spans:
      - {<<: *sdk, id: 1, end: 4, in: 30, out: 1, response: r}
      - {<<: *api, service: claude-platform, id: 2, parent: 1, end: 5, in: 30, out: 7, response: r}
    want: {calls: 1, input: 30, output: 7}
    left_out: {twins: 1}
  - name: the same, from a client that recorded no response id
    spans:
      - {<<: *sdk, id: 1, end: 4, in: 30, out: 1}
      - {<<: *api, service: claude-platform, id: 2, parent: 1, end: 5, in: 30, out: 7, response: r}
    want: {calls: 1, input: 30, output: 7}
    left_out: {twins: 1}
    in_line:
      why: Across services only a response id joins two records.
      want: {calls: 2, input: 60, output: 8}
  - name: a request of which one pass was lost
    spans:
      - {<<: *api, id: 1, end: 9, in: 30, out: 7, response: r}
      - {<<: *pass, id: 2, parent: 1, end: 3, in: 10, out: 3}
    want: {calls: 1, input: 30, output: 7}
    left_out: {passes: 1}
  - name: a compaction, in the request's attributes and in a span
    spans:
      - {<<: *api, id: 1, end: 9, in: 30, out: 7, response: r, with: *compacted}
      - {<<: *compaction, id: 2, parent: 1, end: 3, in: 100, out: 20}
      - {<<: *pass, id: 3, parent: 1, start: 5, end: 8, in: 30, out: 7}
    want: {calls: 1, input: 130, output: 27}
    left_out: {passes: 2}
  - name: a compaction whose span was lost
    spans:
      - {<<: *api, id: 1, end: 9, in: 30, out: 7, response: r, with: *compacted}
      - {<<: *pass, id: 3, parent: 1, start: 5, end: 8, in: 30, out: 7}
    want: {calls: 1, input: 130, output: 27}
    left_out: {passes: 1}
  - name: passes below the client's call, whose request was lost
    spans:
      - {<<: *sdk, id: 1, end: 9, in: 30, out: 7, response: r}
      - {<<: *pass, service: claude-platform, id: 3, parent: 2, end: 3, in: 10, out: 3}
      - {<<: *pass, service: claude-platform, id: 4, parent: 2, start: 5, end: 7, in: 20, out: 4}
    want: {calls: 1, input: 30, output: 7}
    left_out: {passes: 2}
  - name: passes with no record of their request
    spans:
      - {<<: *compaction, id: 2, parent: 1, end: 3, in: 100, out: 20}
      - {<<: *pass, id: 3, parent: 1, start: 5, end: 8, in: 30, out: 7}
      - {<<: *pass, id: 5, parent: 4, start: 20, end: 22, in: 5, out: 1}
    want: {calls: 2, input: 135, output: 28}
    left_out: {passes: 1}
    in_line:
      why: A pass is never counted, since its request's span is still to come.
      want: {calls: 0}
  - name: a turn of Managed Agents, with its grader
    spans:
      - {<<: *api, name: anthropic.session.turn, operation: invoke_agent, id: 1, end: 9}
      - {<<: *pass, operation: chat, id: 2, parent: 1, end: 3, in: 10, out: 3}
      - {<<: *pass, operation: chat, id: 3, parent: 1, start: 4, end: 6, in: 20, out: 4}
      - {<<: *pass, name: anthropic.session.outcome_evaluation, id: 4, parent: 1, start: 7, end: 8, in: 5, out: 1}
    want: {calls: 3, input: 35, output: 8}
  - name: model requests below a turn that name no operation
    spans:
      - {<<: *api, name: anthropic.session.turn, operation: invoke_agent, id: 1, end: 9}
      - {<<: *pass, id: 2, parent: 1, end: 3, in: 10, out: 3}
      - {<<: *pass, id: 3, parent: 1, start: 4, end: 6, in: 20, out: 4}
    want: {calls: 2, input: 30, output: 7}
    in_line:
      why: Only the trace's tree shows that no request's span repeats them.
      want: {calls: 0}
  - name: MLflow's span of a request, within that of the OpenAI Agents SDK
    spans:
      - {operation: none, id: 2, parent: 1, start: 1, end: 2, scope: mlflow.tracing.provider,
         with: {mlflow.spanType: '"CHAT_MODEL"', mlflow.chat.tokenUsage: '{"input_tokens": 10, "output_tokens": 3}'}}
      - {operation: none, id: 1, end: 3, scope: mlflow.tracing.provider,
         with: {mlflow.spanType: '"CHAT_MODEL"', usage: '{"input_tokens": 10, "input_tokens_details": {}, "output_tokens": 3}'}}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1}
  - name: LangSmith's counts on a chain that only passes a reply on
    spans:
      - {id: 2, parent: 1, end: 1, in: 10, out: 3, scope: langsmith, with: {langsmith.span.kind: llm}}
      - {operation: chain, id: 3, parent: 1, start: 1, end: 2, in: 10, out: 3, scope: langsmith, with: {langsmith.span.kind: chain}}
    want: {calls: 1, input: 10, output: 3}
  - name: LiteLLM's span and its raw span, which has the provider's id
    spans:
      - {<<: *litellm, id: 1, end: 2, in: 10, out: 3, response: r}
      - {<<: *raw, id: 2, parent: 1, end: 2, content: {<<: *raw_10, llm.anthropic.id: msg_0}}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1}
  - name: LiteLLM's span without its counts, after its raw span, and alone in naming the conversation
    spans:
      - {<<: *raw, id: 2, parent: 1, end: 2, content: *raw_10}
      - {<<: *litellm, id: 1, end: 2, with: {session.id: c}}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1}
  - name: parallel calls through LiteLLM with equal counts
    spans:
      - {<<: *raw, id: 2, parent: 1, end: 2, content: *raw_10}
      - {<<: *litellm, id: 1, end: 2, in: 10, out: 3, response: a}
      - {<<: *raw, id: 4, parent: 3, end: 3, content: {<<: *raw_10, llm.anthropic.id: msg_c}}
      - {<<: *litellm, id: 3, end: 3, in: 10, out: 3, response: b}
    want: {calls: 2, input: 20, output: 6}
    left_out: {twins: 2}
  - name: a framework's span around LiteLLM's two
    spans:
      - {<<: *raw, id: 3, parent: 2, start: 1, end: 2, content: {<<: *raw_10, llm.anthropic.id: msg_1}}
      - {<<: *litellm, id: 2, parent: 1, start: 1, end: 2, in: 10, out: 3, response: r}
      - {id: 1, end: 3, in: 10, out: 3, response: r, scope: framework}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 2}
  - name: a framework's span of a call, with LiteLLM's raw span below it
    spans:
      - {<<: *raw, id: 2, parent: 1, start: 1, end: 2, content: {<<: *raw_10, llm.anthropic.id: msg_2}}
      - {id: 1, end: 3, in: 10, out: 3, response: r, scope: framework}
    want: {calls: 1, input: 10, output: 3}
    left_out: {twins: 1}
  - name: an application's span that LiteLLM overwrote, which names the conversation
    spans:
      - {<<: *raw, id: 2, parent: 1, start: 1, end: 2, content: *raw_10}
      - {<<: *raw, id: 3, parent: 1, start: 3, end: 4, content: *raw_20}
      - {<<: *overwritten, id: 1, end: 9, in: 20, out: 4, response: r, with: {metadata.usage_object: "{}", session.id: c}}
    want: {calls: 2, input: 30, output: 7}
    left_out: {twins: 1}
  - name: the same, which ended before LiteLLM recorded its last call
    spans:
      - {<<: *raw, id: 2, parent: 1, start: 1, end: 2, content: {<<: *raw_10, llm.anthropic.id: msg_3}}
      - {<<: *overwritten, id: 1, end: 4, in: 10, out: 3, response: r}
      - {<<: *raw, id: 3, parent: 1, start: 3, end: 4, content: *raw_20}
    want: {calls: 2, input: 30, output: 7}
    left_out: {twins: 1}
  - name: the same, over streams, whose raw spans have no counts
    spans:
      - {<<: *raw, id: 2, parent: 1, start: 1, end: 2, content: {llm.openai.messages: "[{'role': 'user', 'content': 'a'}]"}}
      - {<<: *raw, id: 3, parent: 1, start: 3, end: 4, content: {llm.openai.messages: "[{'role': 'user', 'content': 'b'}]"}}
      - {<<: *overwritten, id: 1, end: 9, in: 20, out: 4, response: r}
    want: {calls: 2, input: 20, output: 4}
    left_out: {twins: 1}
  - name: the same, with no raw spans
    spans:
      - {<<: *overwritten, id: 1, end: 9, in: 20, out: 4, response: r}
    want: {calls: 1, input: 20, output: 4}
