openapi: 3.0.3
info:
  title: Cadmas
  version: "1"
  description: |
    Cadmas answers "who should take this task?" and learns from how it went.

    An optional field that is null counts as left out, and so does a `limit` of 0.
    Unknown request fields and query parameters are errors. Clients must tolerate new
    response fields, reasons, verdicts and error codes. Namespaces share nothing, so a
    request about a decision names the namespace that the decision was made in.
  license: {name: Apache-2.0}
servers:
  - url: http://127.0.0.1:7480
security:
  - {}
  - bearer: []

paths:
  /v1/steps:
    post:
      operationId: steps
      summary: Say what happened in a conversation
      description: Steps may come in any number of requests, late, twice and from several processes. The conversation is read again each time.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Steps"}
            example:
              session: chat-17
              specialists: [sales, refunds]
              steps:
                - {type: user, text: I want my money back}
                - {type: handoff, agent: triage, to: sales}
                - {type: handoff, agent: sales, to: triage}
                - {type: handoff, agent: triage, to: refunds}
                - {type: tool, agent: refunds, name: refund}
                - {type: reply, agent: refunds}
      responses:
        "200":
          description: The steps are synced to disk, and their findings can be seen.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StepsReceipt"}
              example: {stored: 6}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/traces:
    post:
      operationId: exportTraces
      summary: Take OpenTelemetry spans, and read them as steps
      description: This is OTLP over HTTP. The same port takes OTLP over gRPC. The resource attribute `cadmas.namespace` names the namespace.
      requestBody:
        required: true
        description: An `ExportTraceServiceRequest` of up to 64 MiB, which may be compressed with gzip.
        content:
          application/json:
            schema: {type: object}
            example: {resourceSpans: []}
          application/x-protobuf:
            schema: {type: string, format: binary}
      responses:
        "200":
          description: An `ExportTraceServiceResponse`, which counts any spans that were rejected.
          content:
            application/json:
              schema: {type: object, additionalProperties: true}
            application/x-protobuf:
              schema: {type: string, format: binary}
        default: {description: "OTLP's `Status`, in the request's encoding. Only a 503 is worth a retry."}
    get:
      operationId: getTraces
      summary: Say what became of the spans that this sidecar has received since it started
      responses:
        "200":
          description: The counts, and a note for each kind of trace that could not be read in full.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TraceStatus"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sessions/{session}:
    parameters:
      - {name: session, in: path, required: true, description: Percent-encoded., schema: {$ref: "#/components/schemas/Name"}}
      - $ref: "#/components/parameters/Namespace"
    delete:
      operationId: deleteSession
      summary: Erase a conversation's text, steps and decisions, and what triage learned from it
      description: It reaches the whole fleet. Beliefs keep the conversation's scores.
      responses:
        "204": {description: "The erasure is synced to disk, whether or not this sidecar knew the session."}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getSession
      summary: Read a conversation's steps
      responses:
        "200":
          description: The steps, in the order in which they happened.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Session"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/reviews:
    post:
      operationId: review
      summary: Say whose job a request was
      description: A person's word is final for the counts, for triage and for later readings.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Review"}
            example: {decision_id: 019b5658-7a10-7c3e-9a55-3f0c2d7e8b41, agent: refunds}
      responses:
        "200":
          description: The review is synced to disk. This is the decision as it now stands.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Record"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/handoffs:
    post:
      operationId: handoff
      summary: Decide who takes one task
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Handoff"}
            examples:
              first:
                summary: Needs no set-up
                value:
                  task: {text: Fix the flaky retry test in client.py}
                  candidates: [fast-editor, deep-reasoner]
              full:
                summary: Tagged by the caller, with the framework's own choice
                value:
                  task: {text: Fix the flaky retry test, skill: code, context: {difficulty: hard}}
                  candidates: [fast-editor, deep-reasoner]
                  from: planner
                  proposed: fast-editor
                  session: chat-17
                  request_id: r-1
              observed:
                summary: A handoff that the framework has already made
                value:
                  task: {text: I want my money back}
                  observed: true
                  from: triage
                  proposed: sales
                  specialists: [sales, refunds]
                  session: chat-17
              escalating:
                summary: The first of up to three attempts
                value:
                  task: {text: Fix the flaky retry test}
                  candidates: [fast-editor, deep-reasoner]
                  attempts: 3
      responses:
        "200":
          description: The decision. A null `agent` leaves the choice to the caller.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Decision"}
              example:
                id: 019b5658-7a10-7c3e-9a55-3f0c2d7e8b41
                namespace: default
                time: "2026-03-01T09:30:00Z"
                agent: deep-reasoner
                delegated: true
                reason: best_score
                skill: code
                context: {difficulty: hard}
                policy: cadmas
                mode: live
                propensity: 1
                tag: {source: request}
                candidates:
                  - {agent: deep-reasoner, mean: 0.71, stddev: 0.06, score: 0.68, observations: 52}
                  - {agent: fast-editor, mean: 0.3, stddev: 0.14, score: 0.23, observations: 8}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/outcomes:
    get:
      operationId: listOutcomes
      summary: List the outcomes that stand alone, which no decision shows
      parameters:
        - $ref: "#/components/parameters/Namespace"
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Skill"
        - {name: verdict, in: query, schema: {$ref: "#/components/schemas/Verdict"}}
        - {name: failed, in: query, description: Only those with a score below 0.5., schema: {type: boolean}}
        - {name: retracted, in: query, description: Only those that were retracted., schema: {type: boolean}}
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: string, format: date-time}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page, the newest first. As with decisions, it can be short, or empty, and still have a `next_cursor`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OutcomePage"}
              example: {outcomes: []}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: outcome
      summary: Learn how work went
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Outcome"}
            examples:
              decided:
                summary: For a decision
                value: {decision_id: 019b5658-7a10-7c3e-9a55-3f0c2d7e8b41, success: true, cost: 0.012, latency_ms: 5400}
              alone:
                summary: Without a decision, as in an import
                value:
                  id: import-1
                  agent: deep-reasoner
                  task: {skill: code, context: {difficulty: hard}}
                  score: 0.75
              late:
                summary: A user's thumbs-down, from any process
                value: {session: chat-17, success: false, source: human}
              interim:
                summary: The job is done, and a verdict may follow
                value: {decision_id: 019b5658-7a10-7c3e-9a55-3f0c2d7e8b41, status: finished, cost: 0.012}
              judged:
                summary: A result for a judge to grade
                value:
                  decision_id: 019b5658-7a10-7c3e-9a55-3f0c2d7e8b41
                  result: {files: {solution.py: "def add(a, b): return a + b"}}
                  judge: python
      responses:
        "200":
          description: The outcome is synced to disk, or was there already.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Receipt"}
              example:
                id: import-1
                duplicate: false
                score: 0.75
                credits:
                  - agent: deep-reasoner
                    skill: code
                    context: {difficulty: hard}
                    learned: true
                    verdict: success
                    before: {alpha: 1, beta: 1, mean: 0.5, stddev: 0.289, observations: 0}
                    after: {alpha: 1.75, beta: 1.25, mean: 0.583, stddev: 0.247, observations: 1}
        "202":
          description: The outcome is synced to disk, and waits for its judge or, in a fleet, for its decision.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Receipt"}
              example: {id: 019b5658-9c21-7f60-8d1e-52a7c0b3e9f4, duplicate: false, pending: true, credits: []}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "502":
          description: With `wait`, the judge failed. Nothing was learned, and the result can be sent again.
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/tasks:
    post:
      operationId: delegate
      summary: Pick an entry agent, split the task and decide each subtask
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TaskRequest"}
            example:
              task: {text: "1. Fix the flaky retry test\n2. Draft the release notes"}
              candidates: [fast-editor, deep-reasoner]
      responses:
        "200":
          description: The decisions, all in one trace. Report an outcome for each subtask, and none for the entry.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Delegation"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/retractions:
    post:
      operationId: retract
      summary: Take outcomes back
      description: Beliefs become what they would have been without those outcomes.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Retraction"}
            examples:
              burst:
                summary: An agent's outcomes while its judge was broken
                value: {agent: deep-reasoner, since: "2026-03-01T09:00:00Z", until: "2026-03-01T10:00:00Z"}
              named:
                summary: By id
                value: {ids: [import-1]}
      responses:
        "200":
          description: The retraction is synced to disk.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Retracted"}
              example: {retracted: 40, applied: true}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/resets:
    post:
      operationId: reset
      summary: Forget what was learned of one agent, or of all in a namespace
      description: The registry and the brake stay. A reset cannot be retracted.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Reset"}
            example: {agent: deep-reasoner}
      responses:
        "200":
          description: The reset is synced to disk.
          content:
            application/json:
              schema:
                type: object
                required: [cells]
                properties:
                  cells: {type: integer, description: How many were forgotten.}
              example: {cells: 12}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/export:
    get:
      operationId: exportLearning
      summary: Write out all that was learned
      parameters:
        - {name: namespace, in: query, description: Every namespace if left out., schema: {$ref: "#/components/schemas/OptionalName"}}
      responses:
        "200":
          description: The JSON Lines that docs/guides/operations.md describes. They are whole only if the last has the type `end`.
          content:
            application/jsonl:
              schema: {type: string, format: binary}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/import:
    post:
      operationId: importLearning
      summary: Take in an export, whole or not at all
      parameters:
        - {name: namespace, in: query, description: A new name for the one namespace in the file., schema: {$ref: "#/components/schemas/OptionalName"}}
        - name: replace
          in: query
          description: Discard the agents and outcomes that a namespace has. Without it, such a namespace is a 409.
          schema: {type: boolean, default: false}
      requestBody:
        required: true
        description: An export of up to 4 GiB.
        content:
          application/jsonl:
            schema: {type: string, format: binary}
          text/plain:
            schema: {type: string}
            example: |
              {"type":"cadmas_export","data":{"format":1,"time":"2026-03-01T09:30:00Z"}}
              {"type":"end"}
      responses:
        "200":
          description: The import is synced to disk.
          content:
            application/json:
              schema:
                type: object
                required: [namespaces]
                properties:
                  namespaces:
                    type: array
                    items:
                      type: object
                      required: [name, agents, cells]
                      properties:
                        name: {type: string}
                        agents: {type: integer, description: Those in the registry.}
                        cells: {type: integer}
              example: {namespaces: [{name: default, agents: 2, cells: 12}]}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/agents:
    get:
      operationId: listAgents
      summary: List the registered agents
      parameters:
        - $ref: "#/components/parameters/Namespace"
      responses:
        "200":
          description: The agents, in order of name.
          content:
            application/json:
              schema:
                type: object
                required: [agents]
                properties:
                  agents: {type: array, items: {$ref: "#/components/schemas/Agent"}}
              example:
                agents: [{namespace: default, name: deep-reasoner, skills: [code], disabled: false}]
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/agents/{name}:
    parameters:
      - $ref: "#/components/parameters/Name"
      - $ref: "#/components/parameters/Namespace"
    put:
      operationId: putAgent
      summary: Register an agent, replacing what was declared before
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Agent"}
            examples:
              specialist:
                value:
                  skills: [code, math]
                  description: Slow, and good across many files
                  confidence: [{value: 0.6}, {skill: code, context: {difficulty: hard}, value: 0.8}]
                  cost: 0.02
                  revision: v3
      responses:
        "200": {$ref: "#/components/responses/Agent"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchAgent
      summary: Change some fields of an agent, registering it if need be
      description: A field that is given is replaced whole, and a null removes it.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Agent"}
            examples:
              disable:
                value: {disabled: true}
      responses:
        "200": {$ref: "#/components/responses/Agent"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getAgent
      summary: Read an agent
      responses:
        "200": {$ref: "#/components/responses/Agent"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteAgent
      summary: Remove an agent from the registry
      description: What was learned about it stays.
      responses:
        "204": {description: The agent is no longer registered.}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/namespaces:
    get:
      operationId: listNamespaces
      summary: List the namespaces that have stored anything, if only a decision or a plan
      responses:
        "200":
          description: The namespaces, in order of name.
          content:
            application/json:
              schema:
                type: object
                required: [namespaces]
                properties:
                  namespaces: {type: array, items: {$ref: "#/components/schemas/Namespace"}}
              example:
                namespaces: [{name: default, mode: live, learning: true}]
        default: {$ref: "#/components/responses/Problem"}

  /v1/namespaces/{name}:
    parameters:
      - $ref: "#/components/parameters/Name"
    put:
      operationId: putNamespace
      summary: Set a namespace's mode, share or budget, or stop its learning
      description: A field that is left out stays as it is. What is set here outlasts a restart and beats `--mode`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Namespace"}
            examples:
              brake:
                value: {mode: shadow, learning: false}
              rollout:
                value: {mode: live, share: 0.1, budget: {per_task: 0.02}}
      responses:
        "200": {$ref: "#/components/responses/Namespace"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteNamespace
      summary: Delete a namespace, with its agents, beliefs and decisions
      responses:
        "204": {description: The deletion is synced to disk.}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getNamespace
      summary: Read a namespace's mode
      responses:
        "200": {$ref: "#/components/responses/Namespace"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/beliefs:
    get:
      operationId: listBeliefs
      summary: List the beliefs for every cell that has an outcome
      parameters:
        - $ref: "#/components/parameters/Namespace"
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Skill"
        - name: context
          in: query
          description: Labels that a cell must have.
          schema: {type: string}
          example: difficulty=hard,tool_use=yes
        - name: observer
          in: query
          description: Whose beliefs, when they are local. Without it, all outcomes are pooled.
          schema: {$ref: "#/components/schemas/OptionalName"}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page, in order of skill, context and agent. Without `limit` it holds up to 1,000.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BeliefPage"}
              example:
                beliefs:
                  - {agent: deep-reasoner, skill: code, context: {difficulty: hard}, alpha: 9, beta: 3, mean: 0.75, stddev: 0.12, observations: 10}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/matrix:
    get:
      operationId: getMatrix
      summary: Set agents against the busiest contexts
      parameters:
        - $ref: "#/components/parameters/Namespace"
        - $ref: "#/components/parameters/Skill"
      responses:
        "200":
          description: The 24 busiest contexts, by skill and from easy to hard.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Matrix"}
              example: {skills: [], contexts: 0, columns: []}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/cell:
    get:
      operationId: getCell
      summary: Read one belief with its history and its rivals
      parameters:
        - $ref: "#/components/parameters/Namespace"
        - {name: agent, in: query, required: true, schema: {$ref: "#/components/schemas/Name"}, example: deep-reasoner}
        - {name: skill, in: query, required: true, schema: {$ref: "#/components/schemas/Name"}, example: code}
        - name: context
          in: query
          description: All of the cell's labels, as a JSON object. Without it, the bucket with no labels.
          schema: {type: string}
          example: '{"difficulty":"hard"}'
      responses:
        "200":
          description: The cell of a known agent. One without outcomes has no runs.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CellHistory"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/activity:
    get:
      operationId: getActivity
      summary: Read success, cost and share of work over time
      parameters:
        - $ref: "#/components/parameters/Namespace"
        - name: seconds
          in: query
          description: How far to reach back from the latest outcome. Without it, up to 90 days.
          schema: {type: integer, minimum: 0, maximum: 7776000}
      responses:
        "200":
          description: The scored outcomes, in whole periods whose length suits the span and the traffic.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Activity"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/lift:
    get:
      operationId: getLift
      summary: Compare the routed group with the control group
      parameters:
        - $ref: "#/components/parameters/Namespace"
        - name: success_value
          in: query
          description: What a success is worth. By default, what the latest decisions were told.
          schema: {type: number, minimum: 0, maximum: 1.0e+15}
      responses:
        "200":
          description: The comparison, since the namespace was last reset or went live again after its guard.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Lift"}
              example:
                namespace: default
                share: 0.1
                routed: {sessions: 4, scored: 3, success: 1}
                control: {sessions: 31, scored: 27, success: 0.7}
                verdict: undecided
                sessions_needed: 4000
                summary: It is too early to tell; about 4000 more sessions are needed.
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/routes:
    get:
      operationId: getRoutes
      summary: Sum up who hands requests to whom, and the wrong turns
      parameters:
        - $ref: "#/components/parameters/Namespace"
        - {name: since, in: query, schema: {type: string, format: date-time}}
      responses:
        "200":
          description: The routes of the latest 5,000 decisions.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Routes"}
              example: {routes: [{from: triage, agent: sales, handoffs: 40, detours: 0, possible: 1}], detours: [], requests: 40, unresolved: 0, reviews: {reviewed: 0, agreed: 0}, versions: [], decisions: 80, partial: false}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/confusion:
    get:
      operationId: getConfusion
      summary: Group the requests that went to one agent in another's place
      description: Without `agent` and `better_agent`, it groups the requests that nobody resolved. It reads the latest 5,000 decisions.
      parameters:
        - $ref: "#/components/parameters/Namespace"
        - $ref: "#/components/parameters/Agent"
        - {name: better_agent, in: query, schema: {$ref: "#/components/schemas/OptionalName"}}
        - {name: from, in: query, schema: {$ref: "#/components/schemas/OptionalName"}}
        - {name: since, in: query, schema: {type: string, format: date-time}}
      responses:
        "200":
          description: The groups, the most telling phrase first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Confusion"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/judges:
    get:
      operationId: getJudges
      summary: Say how often each judge agrees with people
      parameters:
        - $ref: "#/components/parameters/Namespace"
      responses:
        "200":
          description: The judges that have graded a job that a person rated too, by the latest 5,000 verdicts of either.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Judges"}
              example: {judges: [{judge: rubric, compared: 40, agreed: 35, too_lenient: 4, too_strict: 1}], partial: false}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/decisions:
    get:
      operationId: listDecisions
      summary: List past decisions with their outcomes
      parameters:
        - $ref: "#/components/parameters/Namespace"
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Skill"
        - {name: session, in: query, schema: {$ref: "#/components/schemas/OptionalName"}}
        - {name: verdict, in: query, schema: {$ref: "#/components/schemas/Verdict"}}
        - {name: cause, in: query, schema: {$ref: "#/components/schemas/Cause"}}
        - {name: from, in: query, schema: {$ref: "#/components/schemas/OptionalName"}}
        - {name: better_agent, in: query, schema: {$ref: "#/components/schemas/OptionalName"}}
        - {name: redirected, in: query, description: Only those where learned triage overruled the framework's., schema: {type: boolean}}
        - {name: failed, in: query, description: Only those with a score below 0.5., schema: {type: boolean}}
        - {name: reviewed, in: query, description: "Only those with a review or, if false, without one.", schema: {type: boolean}}
        - {name: retracted, in: query, description: Only decisions with a retracted outcome., schema: {type: boolean}}
        - {name: trace_id, in: query, schema: {type: string, pattern: "^([0-9a-fA-F]{32})?$"}}
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: string, format: date-time}}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: |
            A page, the newest first. Without `limit` it holds up to 100. One request does a
            bounded search, so a page can be short, or empty, and still have a `next_cursor`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DecisionPage"}
              example: {decisions: []}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/decisions/{id}:
    get:
      operationId: getDecision
      summary: Read a decision with its outcomes
      parameters:
        - {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
        - $ref: "#/components/parameters/Namespace"
      responses:
        "200":
          description: The decision.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Record"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/teams:
    post:
      operationId: planTeam
      summary: Size a team to a backbone's competence on one query
      description: |
        Report how the team did to `/v1/outcomes`, with the plan's `id` as `decision_id`.
        That outcome teaches whether the backbone should work alone or as a team, and changes no belief about an agent.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TeamRequest"}
            examples:
              first:
                summary: Needs no set-up
                value: {task: {text: Write a Python function that counts the primes below n}, backbone: small-model}
      responses:
        "200":
          description: The plan.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Team"}
              example:
                id: 019b5658-7a10-7c3e-9a55-3f0c2d7e8b42
                namespace: default
                time: "2026-03-01T09:30:00Z"
                backbone: small-model
                skill: code
                context: {difficulty: medium}
                method: heuristic
                reason: no_model
                formation: team
                formation_reason: as_planned
                planned_formation: team
                attempt: 1
                predicted_success: 0.7
                rounds: 1
                roles:
                  - {name: mathematician, activation: 0.6, agent: null, prompt: You are a mathematician.}
                  - {name: programmer, activation: 1, agent: fast-editor, prompt: You are a programmer.}
                edges:
                  - {from: mathematician, to: programmer, probability: 1}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listTeams
      summary: List recent plans with their outcomes
      parameters:
        - $ref: "#/components/parameters/Namespace"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page, the newest first. Without `limit` it holds up to 100.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TeamPage"}
              example: {teams: []}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/teams/{id}:
    get:
      operationId: getTeam
      summary: Read a plan with its outcomes
      parameters:
        - {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
        - $ref: "#/components/parameters/Namespace"
      responses:
        "200":
          description: The plan.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TeamRecord"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Problem"}

  /healthz:
    get:
      operationId: health
      summary: Say that the process is alive
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        default: {$ref: "#/components/responses/Problem"}

  /readyz:
    get:
      operationId: ready
      summary: Say that handoffs are answered, and which parts are broken
      description: A broken part gives `degraded` with 200, since handoffs still get answers.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        default: {$ref: "#/components/responses/Problem"}

  /:
    get:
      operationId: dashboard
      summary: The dashboard's page, which holds no data
      security: []
      responses:
        "200": {description: The page.}
        default: {$ref: "#/components/responses/Problem"}

  /assets/{name}:
    get:
      operationId: dashboardAsset
      summary: One of the dashboard's files, whose names may change in any version
      security: []
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}, example: app.js}
      responses:
        "200": {description: The file.}
        "404": {description: There is no such file.}

  /v1/dashboard:
    get:
      operationId: getDashboardSettings
      summary: Read the dashboard's settings
      responses:
        "200":
          description: The settings.
          content:
            application/json:
              schema:
                type: object
                required: [jaeger_url]
                properties:
                  jaeger_url: {type: string, description: "Where Jaeger's UI is, or empty."}
        default: {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      responses:
        "200":
          description: The metrics that docs/reference/tracing.md lists.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}

  /openapi.yaml:
    get:
      operationId: openapi
      summary: This file
      responses:
        "200":
          description: The OpenAPI description.
          content:
            application/yaml:
              schema: {}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: Needed when the sidecar has a `token`.}

  parameters:
    Name:
      name: name
      in: path
      required: true
      description: Percent-encoded.
      schema: {$ref: "#/components/schemas/Name"}
      example: deep-reasoner
    Namespace:
      name: namespace
      in: query
      description: "`default` if left out."
      schema: {$ref: "#/components/schemas/OptionalName"}
    Agent: {name: agent, in: query, schema: {$ref: "#/components/schemas/OptionalName"}}
    Skill: {name: skill, in: query, schema: {$ref: "#/components/schemas/OptionalName"}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 1000}}
    Cursor: {name: cursor, in: query, description: The `next_cursor` of the page before., schema: {type: string}}

  responses:
    Agent:
      description: The agent as it is registered.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Agent"}
          example: {namespace: default, name: deep-reasoner, skills: [code], confidence: 0.6, disabled: false}
    Namespace:
      description: The namespace's settings.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Namespace"}
          example: {name: default, mode: live, learning: true}
    Health:
      description: The sidecar's state.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Health"}
          example: {status: ok}
    Invalid:
      description: The request is wrong or past a limit. Nothing changed.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Bad Request
            status: 400
            code: unknown_field
            detail: the field "candidate" is unknown here; did you mean "candidates"?
    NotFound:
      description: The namespace has no such thing.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Conflict:
      description: The request contradicts an earlier one, or reaches past the retention. Nothing changed.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Problem:
      description: "Any route can answer 401 (no token), 403 (another origin), 413 (over 4 MiB) or 503 (try again)."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}

  schemas:
    Name:
      type: string
      minLength: 1
      maxLength: 256
      description: Up to 256 bytes in any script, without control characters.

    OptionalName:
      type: string
      nullable: true
      maxLength: 256
      description: A `Name`. Null or empty, it counts as left out.

    Amount: {type: number, nullable: true, minimum: 0, maximum: 1.0e+15}

    Context:
      type: object
      maxProperties: 8
      description: |
        Labels, in any case. `difficulty` takes easy, medium or hard; `dependency` takes isolated
        or chained; `tool_use` takes yes or no. Other labels take any value. `true` and `false`
        mean yes and no. `{}` is the one context with no labels.
      additionalProperties:
        oneOf: [{type: string, minLength: 1, maxLength: 256}, {type: boolean}, {type: number}]

    Task:
      type: object
      additionalProperties: false
      description: A given `skill` or `context` is used whole. The tagger supplies what is missing. The skill `@route` stands for the specialist whose job the task is.
      properties:
        text: {type: string, nullable: true, description: Taggers see its first and last 8 KiB.}
        skill: {$ref: "#/components/schemas/OptionalName"}
        context: {nullable: true, allOf: [{$ref: "#/components/schemas/Context"}]}
        metadata: {type: object, nullable: true, additionalProperties: true, description: "For taggers and judges, which see up to 64 KiB of it. It is stored only if a judge is configured."}
        from_agent: {type: boolean, nullable: true, description: "An agent wrote the text, so it is read and not kept."}

    Steps:
      type: object
      additionalProperties: false
      required: [session, steps]
      properties:
        namespace: {$ref: "#/components/schemas/OptionalName"}
        session: {$ref: "#/components/schemas/Name"}
        specialists: {type: array, nullable: true, maxItems: 1000, items: {$ref: "#/components/schemas/Name"}, description: Those whom the first agent can reach.}
        steps: {type: array, minItems: 1, maxItems: 10000, items: {$ref: "#/components/schemas/ConversationStep"}}
        taught: {type: boolean, nullable: true, description: "The steps come from a recording and have ids. They are remembered past the retention, and refused while learning is off."}
        sent_at: {type: string, nullable: true, description: "The sender's clock as it sends, in RFC 3339, by which the steps' times are corrected."}

    ConversationStep:
      type: object
      additionalProperties: false
      required: [type]
      description: Without ids and times, the order given holds, and a resend counts again.
      properties:
        type:
          type: string
          enum: [user, handoff, call, tool, reply, error]
          description: A `handoff` gives up the conversation. A `call` gives `to` a task, and that agent's `reply` returns to the caller.
        agent: {allOf: [{$ref: "#/components/schemas/OptionalName"}], description: "Who took the step. For a user's message it is optional, and says who received it."}
        to: {allOf: [{$ref: "#/components/schemas/OptionalName"}], description: "Who got the handoff or the call."}
        name: {allOf: [{$ref: "#/components/schemas/OptionalName"}], description: "The tool's name."}
        text: {type: string, nullable: true, description: "A user's message is masked and kept. An agent's words are read, and not kept."}
        question: {type: boolean, nullable: true, description: "The reply asked something. It stands in for the reply's text."}
        error: {type: string, nullable: true, x-extensible-enum: [failed, unavailable, cancelled], description: "Why a step of the type `error` ended the turn, `failed` by default."}
        specialists: {type: array, nullable: true, maxItems: 1000, items: {$ref: "#/components/schemas/Name"}, description: Those whom `agent` could have chosen.}
        id: {allOf: [{$ref: "#/components/schemas/OptionalName"}], description: "Unique in the session. It makes a resend harmless."}
        time: {type: string, nullable: true, format: date-time, description: When the step ended.}
        after: {allOf: [{$ref: "#/components/schemas/OptionalName"}], description: "The id of the step before. It outranks `time`."}
        parent: {allOf: [{$ref: "#/components/schemas/OptionalName"}], description: "The id of the call that the step is part of, which keeps parallel calls apart."}
        gap: {type: boolean, nullable: true, description: Steps may be missing before this one.}
        cost: {allOf: [{$ref: "#/components/schemas/Amount"}], description: "The money that `agent` spent on the step."}
        tokens: {$ref: "#/components/schemas/Amount"}
        latency_ms: {$ref: "#/components/schemas/Amount"}
        skill: {allOf: [{$ref: "#/components/schemas/OptionalName"}], description: "With `context` and `metadata`, it says more of a user's message, as of a task."}
        context: {nullable: true, allOf: [{$ref: "#/components/schemas/Context"}]}
        metadata: {type: object, nullable: true, additionalProperties: true}
        decision_id: {allOf: [{$ref: "#/components/schemas/OptionalName"}], description: "The answer of learned triage that a handoff or call followed. In an answer, the decision of the job that began here."}
        pool_decisions: {type: array, nullable: true, maxItems: 500, items: {$ref: "#/components/schemas/Name"}, description: The decisions that chose the member or model that took the step for `agent`.}
        version: {allOf: [{$ref: "#/components/schemas/OptionalName"}], description: "A hash of the instructions, model and descriptions by which `agent` chose."}
        trace_id: {type: string, nullable: true, pattern: "^([0-9a-fA-F]{32})?$"}
        span_id: {type: string, nullable: true, pattern: "^([0-9a-fA-F]{16})?$", description: The span under which a finding on this step belongs.}
        unsampled: {type: boolean, nullable: true, description: The program's sampler dropped the trace.}

    StepsReceipt:
      type: object
      required: [stored]
      properties:
        stored: {type: integer, description: The steps that were new.}

    Session:
      type: object
      required: [session, steps]
      properties:
        session: {type: string}
        steps: {type: array, items: {$ref: "#/components/schemas/ConversationStep"}}

    TraceStatus:
      type: object
      required: [spans, rejected, read, waiting, notes]
      properties:
        spans: {type: integer}
        rejected: {type: integer}
        read: {type: integer, description: The traces that gave steps.}
        waiting: {type: integer}
        notes: {type: array, items: {$ref: "#/components/schemas/TraceNote"}}

    TraceNote:
      type: object
      required: [reason, traces, detail]
      properties:
        reason: {type: string, x-extensible-enum: [not_understood, no_agent, no_session, no_content, incomplete, sampled, adapter, refused]}
        traces: {type: integer}
        detail: {type: string, description: "What is missing, and how to mend that."}
        trace_id: {type: string, description: The latest such trace.}

    Review:
      type: object
      additionalProperties: false
      required: [decision_id]
      description: It has exactly one of `agent` and `undo`.
      properties:
        namespace: {$ref: "#/components/schemas/OptionalName"}
        decision_id: {$ref: "#/components/schemas/Name"}
        agent:
          type: string
          nullable: true
          minLength: 1
          maxLength: 256
          description: The decision's own agent dismisses a finding, another confirms or corrects it, and null means nobody's.
        undo: {type: boolean, nullable: true, description: Take the decision's review back.}

    Reviewed:
      type: object
      required: [agent, time]
      properties:
        agent: {type: string, nullable: true, description: Null means that the request was nobody's job.}
        time: {type: string, format: date-time}
        found: {allOf: [{$ref: "#/components/schemas/Finding"}], description: The wrong turn that the sidecar sees there without any review.}

    Handoff:
      type: object
      additionalProperties: false
      description: It needs a `task`, unless it has `after`.
      properties:
        namespace: {$ref: "#/components/schemas/OptionalName"}
        task: {$ref: "#/components/schemas/Task"}
        candidates:
          type: array
          nullable: true
          maxItems: 1000
          items: {$ref: "#/components/schemas/Name"}
          description: |
            Agents that can all do the job. They need no registration; one whose declared skills
            lack the task's drops out. If left out, the agents that declare the skill are eligible.
        exclude: {type: array, nullable: true, maxItems: 1000, items: {$ref: "#/components/schemas/Name"}}
        from:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: Holds the task now. If it is eligible, it keeps the task unless a peer clears the margin.
        proposed:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: |
            The framework's own choice. It wins ties. If it is not among `candidates` or, without
            them, does not declare the skill, it is the answer.
        session:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: Joins the handoffs of one conversation, for follow-ups and loops.
        request_id:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: The same id gives the same decision. With another body it is a 409.
        explore: {type: boolean, nullable: true, default: true, description: False rules out a choice that is made in order to learn.}
        success_value:
          allOf: [{$ref: "#/components/schemas/Amount"}]
          description: What a success is worth, in money. At 0, costs count by their ratios. Beats the setting.
        break_loops: {type: boolean, nullable: true, description: Choose another agent rather than repeat a loop.}
        dry_run: {type: boolean, nullable: true, description: Answer without recording anything. The decision has no id.}
        specialists:
          type: array
          nullable: true
          maxItems: 1000
          items: {$ref: "#/components/schemas/Name"}
          description: |
            The agents that `from` can hand to, each with a job of its own. It takes the place of `candidates`.
            The answer is `proposed` unless the sidecar is sure of another. With no `proposed`, a null answer
            means "ask your own triage", and expects no outcome.
        observed: {type: boolean, nullable: true, description: "The framework has already given the request to `proposed`, so only record it."}
        id:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: With `observed`, a UUID of version 7 that the caller made. It becomes the decision's id, and gives its time.
        previous:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: The decision under which `from` had this request. By default, its latest job in the session.
        worked: {type: boolean, nullable: true, description: Whether `from` worked on the request. By default the reports on its job say.}
        resume:
          type: boolean
          nullable: true
          description: If the session's latest job among these agents is still open, answer with its decision and record nothing.
        attempts: {type: integer, nullable: true, minimum: 0, maximum: 10, description: How many attempts the caller will make at most.}
        after:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: The decision whose attempt failed. Its task, candidates and attempts hold unless given. A null answer means stop.

    Reason:
      type: string
      description: docs/reference/routing.md explains each. Later versions may add more.
      x-extensible-enum:
        - best_score
        - within_margin
        - tie_proposed
        - tie_random
        - explore
        - fixed
        - only_candidate
        - nobody_eligible
        - proposed_unchallenged
        - shadow
        - loop_broken
        - control
        - observed
        - learned_triage
        - triage_agreed
        - triage_unsure
        - triage_audit
        - triage_off
        - out_of_attempts
        - all_failed
        - not_worth_retrying

    Mode: {type: string, enum: [live, shadow]}

    Decision:
      type: object
      required: [namespace, time, agent, delegated, reason, skill, context, policy, mode, propensity, tag, candidates]
      properties:
        id: {type: string, description: Missing only after a dry run.}
        namespace: {type: string}
        time: {type: string, format: date-time}
        agent: {type: string, nullable: true, description: Who should take the task. Null means "you choose".}
        delegated: {type: boolean, description: The answer is an agent other than `from`.}
        reason: {$ref: "#/components/schemas/Reason"}
        changed_by:
          type: array
          description: The factors without which the sidecar would have picked another agent.
          items: {type: string, x-extensible-enum: [uncertainty_penalty, margin, cost]}
        skill: {type: string}
        context: {$ref: "#/components/schemas/Context"}
        policy: {type: string}
        mode: {$ref: "#/components/schemas/Mode"}
        group: {type: string, x-extensible-enum: [routed, control], description: "The control group gets `proposed`. There is no group in shadow mode."}
        propensity: {type: number, minimum: 0, maximum: 1, description: The probability that this was the answer.}
        trace_id: {type: string, description: Present when tracing is on or the caller sent a `traceparent`.}
        recommended: {type: string, description: The sidecar's own pick where it does not act.}
        recommended_reason: {$ref: "#/components/schemas/Reason"}
        from: {type: string}
        proposed: {type: string}
        session: {type: string}
        success_value: {type: number}
        tag: {$ref: "#/components/schemas/Tag"}
        degraded: {type: boolean, description: The tagger failed and the tag is a guess.}
        loop: {type: boolean, description: This session has had the same holder and agent for the same text before.}
        explore: {type: boolean, description: False if the handoff ruled out exploring.}
        from_registry: {type: boolean, description: The handoff named no candidates.}
        previous: {type: string}
        specialists: {type: array, items: {type: string}}
        resumed: {type: boolean, description: "This is an earlier decision, whose job goes on with `agent`."}
        resumed_text: {type: string, description: The stored text of the task that is resumed.}
        triage: {$ref: "#/components/schemas/Triage"}
        attempts: {type: integer}
        after: {type: string}
        failed: {type: array, items: {type: string}, description: "Who has failed on the task so far, in order."}
        plan: {type: array, items: {$ref: "#/components/schemas/Step"}, description: "The attempts that are planned, from `agent` on."}
        fallback: {type: string, description: The agent whose answer should stand if no attempt passes.}
        candidates:
          type: array
          description: The eligible agents, the best score first.
          items: {$ref: "#/components/schemas/Candidate"}
        ineligible:
          type: array
          items: {$ref: "#/components/schemas/Ineligible"}

    Triage:
      type: object
      description: The sidecar's opinion of whose job the request is.
      required: [agent, confidence, sure, threshold]
      properties:
        agent: {type: string}
        confidence: {type: number, description: "The chance that `agent` is right, if any of the specialists is."}
        sure: {type: boolean, description: "The opinion is one to act on. With a proposal, only another agent can be sure."}
        threshold: {type: number, description: The least confidence at which it could be.}
        words: {type: array, items: {type: string}, description: The words that counted most.}
        follow_up: {type: boolean, description: The message goes on with the job that `agent` has in the session.}
        several: {type: boolean, description: "The message seems to hold requests for several specialists, so the opinion is not sure."}
        without_call: {type: string, description: "Where the sidecar only watches, the agent that it would have been sure of with no proposal."}

    TriageActivity:
      type: object
      description: The users' messages whose resolver is known. The recent ones are those of the span that was asked for.
      required: [total, recent]
      properties:
        total: {$ref: "#/components/schemas/TriageCounts"}
        recent: {$ref: "#/components/schemas/TriageCounts"}

    TriageCounts:
      type: object
      required: [requests, called, triage_wrong, corrected, saved, saved_wrong, savable, audited, audit_agreed]
      properties:
        requests: {type: integer}
        called: {type: integer, description: Those for which the framework's triage was called.}
        triage_wrong: {type: integer, description: "Of those, the ones that another agent than its choice resolved."}
        corrected: {type: integer, description: "Of the same, the ones that the sidecar sent elsewhere."}
        saved: {type: integer, description: Those that the sidecar routed without a call.}
        saved_wrong: {type: integer, description: "Of those, the ones that it got wrong."}
        savable: {type: integer, description: "Calls that it would have saved, had it been asked first."}
        audited: {type: integer, description: "Those that the sidecar was sure of, and left to the framework's triage all the same."}
        audit_agreed: {type: integer, description: "Of those, the ones that its own choice resolved."}

    Step:
      type: object
      required: [agent, chance]
      properties:
        agent: {type: string}
        chance: {type: number, description: Its chance of success if the attempts before it fail.}
        cost: {type: number}

    Tag:
      type: object
      required: [source]
      properties:
        source: {type: string, x-extensible-enum: [request, tagger, session, triage, fallback]}
        rules: {type: array, items: {type: string}, description: The tagger's rules that fired.}
        confidence: {type: number}

    Candidate:
      type: object
      required: [agent, mean, stddev, score, observations]
      properties:
        agent: {type: string}
        mean: {type: number}
        stddev: {type: number}
        score: {type: number}
        observations: {type: integer}
        cost: {type: number, description: The expected cost of the task.}
        tokens: {type: number, description: The tokens that it is expected to take.}
        price: {type: number, description: What its expected cost takes off its score.}

    Ineligible:
      type: object
      required: [agent, reason]
      properties:
        agent: {type: string}
        reason: {type: string, x-extensible-enum: [excluded, disabled, lacks_skill, unavailable, loop]}

    Status:
      type: string
      enum: [unavailable, cancelled, declined, working, finished, passed]
      description: |
        `unavailable` is an outage: it says nothing of competence, and the decision stays open.
        `cancelled` closes the decision and teaches nothing. `declined` means that the agent
        handed the task back: a failure and a misdelegation.

        The others are no verdicts, so one may follow. `working`: the agent has done some work, and
        the job goes on. `finished`: it has given its result. `passed`: it passed the request on
        without working on it.

    Source:
      type: string
      enum: [human, program, judge]
      description: Who gave a verdict, `program` by default. A higher source, in this order, replaces a lower one's.

    Outcome:
      type: object
      additionalProperties: false
      description: |
        Names exactly one of `decision_id`, `decision_ids`, `session`, `trace_id`, or `task` with `agent`.
        Carries exactly one of `success`, `score`, `status` and `result`, or only `cost`, `tokens` and `latency_ms`.
        Those that come before the verdict add up, and the verdict takes their sum unless it has its own.
      properties:
        namespace: {$ref: "#/components/schemas/OptionalName"}
        id:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: Guards against repeats, and names the outcome in a retraction.
        decision_id: {$ref: "#/components/schemas/OptionalName"}
        decision_ids:
          type: array
          nullable: true
          minItems: 1
          maxItems: 500
          items: {$ref: "#/components/schemas/Name"}
          description: |
            One verdict on a whole run. It counts once for each agent and cell. Its cost and
            latency are kept only if one agent did all of it, as a share for each decision.
            Jobs that are closed to it are passed over.
        session:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: One verdict on a conversation. It goes to the jobs in which an agent worked, and follows the reading if later steps change that.
        trace_id: {type: string, nullable: true, pattern: "^([0-9a-fA-F]{32})?$", description: "As `session`, for the decisions in a trace."}
        specialists:
          type: array
          nullable: true
          maxItems: 1000
          items: {$ref: "#/components/schemas/Name"}
          description: With `task`, and a success or the status `finished`, it teaches triage that of these `agent` resolved the request.
        proposed:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: With `specialists`, what the framework's triage chose.
        source: {nullable: true, allOf: [{$ref: "#/components/schemas/Source"}]}
        revision:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: The agent's revision, in an outcome that stands alone. By default, the one registered at `occurred_at`.
        agent:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: The candidate that really did the work. Required after a null answer.
        task: {nullable: true, allOf: [{$ref: "#/components/schemas/Task"}]}
        from:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: The observer of an outcome that stands alone.
        success: {type: boolean, nullable: true}
        score: {type: number, nullable: true, minimum: 0, maximum: 1}
        status: {nullable: true, allOf: [{$ref: "#/components/schemas/Status"}]}
        cost: {allOf: [{$ref: "#/components/schemas/Amount"}], description: "Money. It is never added to tokens, or compared with them."}
        tokens: {$ref: "#/components/schemas/Amount"}
        latency_ms: {$ref: "#/components/schemas/Amount"}
        occurred_at: {type: string, nullable: true, format: date-time, description: Dates a late report.}
        result: {nullable: true, allOf: [{$ref: "#/components/schemas/Result"}]}
        judge:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: One of the configured judges. It may be left out if there is only one, or one named after the skill.
        wait: {type: boolean, nullable: true, description: Answer with the judge's verdict instead of 202.}

    Result:
      type: object
      additionalProperties: false
      description: What the agent made, for a judge to grade.
      properties:
        text: {type: string, nullable: true}
        files:
          type: object
          nullable: true
          maxProperties: 1000
          additionalProperties: {type: string}
          description: Contents by relative path, with `/` between folders and no `..`.
        transcript: {type: array, nullable: true, items: {$ref: "#/components/schemas/Message"}, description: The conversation that led to the result.}
        metadata: {type: object, nullable: true, additionalProperties: true, description: The judge sees it as the task's metadata.}

    Message:
      type: object
      nullable: true
      additionalProperties: false
      properties:
        role: {type: string, nullable: true}
        name: {type: string, nullable: true}
        content: {type: string, nullable: true}

    Judging:
      type: object
      required: [judge, state]
      description: What became of the last result that was sent for a decision.
      properties:
        judge: {type: string}
        state: {type: string, x-extensible-enum: [pending, judged, abstained, failed]}
        detail: {type: string, description: "The judge's reason, or its error."}

    TaskRequest:
      type: object
      additionalProperties: false
      required: [task]
      description: The fields that a handoff also has mean the same, for the entry and for each subtask.
      properties:
        namespace: {$ref: "#/components/schemas/OptionalName"}
        task: {$ref: "#/components/schemas/Task"}
        subtasks:
          type: array
          nullable: true
          minItems: 1
          maxItems: 64
          items: {nullable: true, allOf: [{$ref: "#/components/schemas/Task"}]}
          description: The caller's own steps. If left out, the tagger splits the task.
        candidates: {type: array, nullable: true, maxItems: 1000, items: {$ref: "#/components/schemas/Name"}}
        exclude: {type: array, nullable: true, maxItems: 1000, items: {$ref: "#/components/schemas/Name"}}
        request_id: {$ref: "#/components/schemas/OptionalName"}
        explore: {type: boolean, nullable: true, default: true}
        success_value: {$ref: "#/components/schemas/Amount"}

    Delegation:
      type: object
      required: [entry, subtasks]
      properties:
        entry: {$ref: "#/components/schemas/Decision"}
        subtasks:
          type: array
          description: In order. A task that does not split is its own one subtask.
          items:
            allOf:
              - $ref: "#/components/schemas/Decision"
              - type: object
                required: [text]
                properties:
                  text: {type: string}
        degraded: {type: boolean, description: "The tagger failed to split the task, so the default rules did."}
        trace_id: {type: string}

    Receipt:
      type: object
      required: [id, duplicate, credits]
      properties:
        id: {type: string}
        duplicate: {type: boolean, description: All of it had been reported before.}
        pending: {type: boolean, description: The outcome waits for its judge or for its decision.}
        detail: {type: string, description: The judge's reason for the score.}
        score: {type: number}
        status: {$ref: "#/components/schemas/Status"}
        credits:
          type: array
          description: One for each agent and cell that the outcome is new to.
          items: {$ref: "#/components/schemas/Credit"}

    Verdict:
      type: string
      x-extensible-enum: [success, misdelegation, possible_misdelegation, exploration, saving, hard_for_everyone, failure, outage, cancelled]

    Cause:
      type: string
      x-extensible-enum: [framework_choice, margin, stale_belief, fallback_tag, handed_back, wrong_specialist]

    Finding:
      type: object
      required: [verdict]
      properties:
        verdict: {$ref: "#/components/schemas/Verdict"}
        cause: {$ref: "#/components/schemas/Cause"}
        better_agent: {type: string}
        probability: {type: number, description: How sure the evidence is that `better_agent` was clearly better.}
        hindsight: {type: boolean, description: Something that came to light later led to this verdict.}
        resolver: {type: string, description: Who did the work after a wrong turn.}
        why:
          type: string
          x-extensible-enum: [no_work, repeated_call, repeated_message, misfit, reviewed, shared_message, short_job, unresolved]
          description: The ground for a wrong turn. docs/reference/conversations.md explains each.
        wasted_cost: {type: number, description: What the steps cost that a wrong turn wasted.}
        wasted_tokens: {type: number}
        wasted_ms: {type: number, description: How long they took.}

    Credit:
      allOf:
        - $ref: "#/components/schemas/Finding"
        - type: object
          required: [agent, skill, context, learned, before, after]
          properties:
            agent: {type: string}
            skill: {type: string}
            context: {$ref: "#/components/schemas/Context"}
            learned: {type: boolean}
            before: {$ref: "#/components/schemas/Estimate"}
            after: {$ref: "#/components/schemas/Estimate"}

    Report:
      allOf:
        - $ref: "#/components/schemas/Finding"
        - type: object
          required: [id, time, learned]
          properties:
            id: {type: string}
            time: {type: string, format: date-time}
            agent: {type: string}
            score: {type: number}
            status: {$ref: "#/components/schemas/Status"}
            cost: {type: number}
            tokens: {type: number}
            latency_ms: {type: number}
            learned: {type: boolean}
            retracted: {type: boolean}
            source: {type: string, x-extensible-enum: [human, program, judge, silence]}
            replaced: {type: boolean, description: "A higher source gave a verdict too, which counts instead."}

    Record:
      allOf:
        - $ref: "#/components/schemas/Decision"
        - type: object
          required: [outcomes]
          properties:
            text: {type: string, description: The first and last 512 bytes of the task unless `store_text` is off.}
            judging: {$ref: "#/components/schemas/Judging"}
            state: {type: string, x-extensible-enum: [open, finished, passed, closed], description: How far the job has got.}
            cost: {type: number, description: What the job has cost so far.}
            tokens: {type: number}
            version: {type: string, description: The hash of the instructions by which `from` chose.}
            reviewable: {type: boolean, description: It was a choice among specialists that began a job.}
            review: {$ref: "#/components/schemas/Reviewed"}
            latency_ms: {type: number}
            outcomes: {type: array, items: {$ref: "#/components/schemas/Report"}}
            next_attempt: {type: string, description: "The decision whose `after` names this one. Left out of a list."}
            explanation: {type: array, items: {type: string}, description: Plain sentences for people. Left out of a list.}

    Routes:
      type: object
      required: [routes, detours, requests, unresolved, reviews, versions, decisions, partial]
      properties:
        routes: {type: array, items: {$ref: "#/components/schemas/Route"}, description: The commonest first.}
        detours: {type: array, items: {$ref: "#/components/schemas/Detour"}, description: The commonest first.}
        requests: {type: integer, description: The users' messages that began a job.}
        unresolved: {type: integer, description: Those that nobody resolved.}
        reviews: {$ref: "#/components/schemas/ReviewCounts"}
        versions: {type: array, items: {$ref: "#/components/schemas/Version"}, description: The oldest first.}
        decisions: {type: integer, description: "How many were read, the newest first."}
        partial: {type: boolean, description: There are older ones.}

    Route:
      type: object
      required: [from, agent, handoffs, detours, possible]
      properties:
        from: {type: string}
        agent: {type: string}
        handoffs: {type: integer}
        detours: {type: integer, description: The handoffs that were sure wrong turns.}
        possible: {type: integer, description: Those that may have been.}

    ReviewCounts:
      type: object
      required: [reviewed, agreed]
      properties:
        reviewed: {type: integer, description: The sure findings that a person has reviewed.}
        agreed: {type: integer, description: Those for which the person named the same agent.}

    Version:
      type: object
      description: A sender's own first choices under one version of its instructions, model and descriptions.
      required: [from, version, first, last, requests, wrong_turns]
      properties:
        from: {type: string}
        version: {type: string}
        first: {type: string, format: date-time}
        last: {type: string, format: date-time}
        requests: {type: integer}
        wrong_turns: {type: integer}

    Confusion:
      type: object
      required: [requests, groups]
      properties:
        description: {type: string, description: That of `agent`.}
        better_description: {type: string}
        requests: {type: integer}
        groups: {type: array, items: {$ref: "#/components/schemas/RequestGroup"}, description: Those of the latest 500 requests.}

    RequestGroup:
      type: object
      required: [requests, examples]
      properties:
        phrase: {type: string, description: "It marks these requests, and the better agent's description lacks it. The last group may have none."}
        requests: {type: integer}
        examples: {type: array, items: {$ref: "#/components/schemas/Example"}, description: The latest 20.}

    Detour:
      type: object
      required: [from, agent, count, examples]
      properties:
        from: {type: string}
        agent: {type: string}
        better_agent: {type: string}
        count: {type: integer}
        wasted_cost: {type: number}
        wasted_tokens: {type: number}
        wasted_ms: {type: number}
        examples: {type: array, items: {$ref: "#/components/schemas/Example"}}

    Example:
      type: object
      required: [id]
      properties:
        id: {type: string, description: The decision that took the wrong turn.}
        session: {type: string}
        text: {type: string}

    Escalation:
      type: object
      description: The tasks that were allowed several attempts, since the namespace began or was reset. Costs include the judge's.
      required: [first, later]
      properties:
        first: {$ref: "#/components/schemas/Work"}
        later: {$ref: "#/components/schemas/Work"}

    Judges:
      type: object
      required: [judges, partial]
      properties:
        judges: {type: array, items: {$ref: "#/components/schemas/Agreement"}, description: In order of name.}
        partial: {type: boolean, description: There are older outcomes than those that were read.}

    Agreement:
      type: object
      required: [judge, compared, agreed, too_lenient, too_strict]
      properties:
        judge: {type: string}
        compared: {type: integer, description: Its verdicts on jobs that a person rated too.}
        agreed: {type: integer, description: "Both passed the work, or both failed it."}
        too_lenient: {type: integer, description: Only the judge passed it.}
        too_strict: {type: integer, description: Only the person passed it.}

    StandaloneOutcome:
      allOf:
        - $ref: "#/components/schemas/Report"
        - type: object
          required: [skill, context]
          properties:
            skill: {type: string}
            context: {$ref: "#/components/schemas/Context"}

    OutcomePage:
      type: object
      required: [outcomes]
      properties:
        outcomes: {type: array, items: {$ref: "#/components/schemas/StandaloneOutcome"}}
        next_cursor: {type: string}

    DecisionPage:
      type: object
      required: [decisions]
      properties:
        decisions: {type: array, items: {$ref: "#/components/schemas/Record"}}
        next_cursor: {type: string}

    Estimate:
      type: object
      required: [alpha, beta, mean, stddev, observations]
      properties:
        alpha: {type: number, minimum: 0, exclusiveMinimum: true}
        beta: {type: number, minimum: 0, exclusiveMinimum: true}
        mean: {type: number}
        stddev: {type: number}
        observations:
          type: integer
          description: The plain count of this cell's scored outcomes, never discounted or borrowed.

    Belief:
      allOf:
        - $ref: "#/components/schemas/Estimate"
        - type: object
          required: [agent, skill, context]
          properties:
            agent: {type: string}
            skill: {type: string}
            context: {$ref: "#/components/schemas/Context"}

    AgentEstimate:
      allOf:
        - $ref: "#/components/schemas/Estimate"
        - type: object
          required: [agent]
          properties:
            agent: {type: string}
            cost: {type: number, description: "What its tasks of this skill cost, or else what it declares."}
            tokens: {type: number, description: What its tasks of this skill take.}
            disabled: {type: boolean}
            last_change: {$ref: "#/components/schemas/Change"}

    Change:
      type: object
      required: [time, rose, outcomes]
      properties:
        time: {type: string, format: date-time, description: When it was detected.}
        rose: {type: boolean, description: Whether the agent became better.}
        outcomes: {type: integer, description: About how many of the cell's outcomes it took to notice.}

    Matrix:
      type: object
      required: [skills, contexts, columns]
      properties:
        skills: {type: array, items: {type: string}, description: "The namespace's skills, the busiest first, up to 256."}
        contexts: {type: integer, description: "How many match the query, shown or not."}
        columns:
          type: array
          items:
            type: object
            required: [skill, context, agents]
            properties:
              skill: {type: string}
              context: {$ref: "#/components/schemas/Context"}
              agents:
                type: array
                description: Those with an outcome here, the highest mean first.
                items: {$ref: "#/components/schemas/AgentEstimate"}

    CellHistory:
      allOf:
        - $ref: "#/components/schemas/Belief"
        - type: object
          required: [rivals, runs, changes]
          properties:
            cost: {type: number, description: "What its tasks of this skill cost, or else what it declares."}
            tokens: {type: number, description: What its tasks of this skill take.}
            disabled: {type: boolean}
            changes: {type: array, items: {$ref: "#/components/schemas/Change"}, description: "The latest 8, the oldest first."}
            rivals:
              type: array
              description: The other agents with an outcome in this skill and context, the highest mean first.
              items: {$ref: "#/components/schemas/AgentEstimate"}
            runs:
              type: array
              description: The cell's outcomes in up to 24 stretches, the oldest first. Kept for a namespace's first 20,000 cells.
              items:
                type: object
                required: [first, last, outcomes, success]
                properties:
                  first: {type: string, format: date-time}
                  last: {type: string, format: date-time}
                  outcomes: {type: integer}
                  success: {type: number, description: The mean score.}

    Work:
      type: object
      required: [outcomes, misdelegations]
      properties:
        outcomes: {type: integer, description: Those with a score.}
        misdelegations: {type: integer}
        success: {type: number, description: The mean score.}
        cost: {type: number, description: The mean of the costs that were reported.}
        costed: {type: integer, description: The outcomes that had a cost.}
        tokens: {type: number, description: The mean of the tokens that were reported.}

    Advice:
      type: object
      required: [disagreed, exploring]
      properties:
        disagreed: {type: integer, description: Outcomes of work that the sidecar would have given to another agent.}
        exploring: {type: integer, description: Those of them in which it wished to learn about that agent.}

    Activity:
      allOf:
        - $ref: "#/components/schemas/Work"
        - type: object
          required: [agents, step_seconds, periods, changes]
          properties:
            triage: {$ref: "#/components/schemas/TriageActivity"}
            escalation: {$ref: "#/components/schemas/Escalation"}
            spending:
              type: object
              description: The latest 1,000 to 2,000 tasks under the budget, once one has a cost.
              required: [per_task, tasks, kept]
              properties:
                per_task: {type: number, description: Their mean cost.}
                tasks: {type: integer}
                kept: {type: boolean, description: It is at most 5% over the budget.}
            agents:
              type: array
              description: The busiest first.
              items:
                allOf:
                  - $ref: "#/components/schemas/Work"
                  - {type: object, required: [agent], properties: {agent: {type: string}}}
            step_seconds: {type: number}
            periods:
              type: array
              description: In order, without gaps.
              items:
                allOf:
                  - $ref: "#/components/schemas/Work"
                  - type: object
                    required: [start, by_agent]
                    properties:
                      start: {type: string, format: date-time}
                      by_agent: {type: array, items: {type: integer}, description: The outcomes of each of the first 8 `agents`.}
            changes:
              type: array
              description: The latest 50 in these periods, the oldest first, with one for each skill in which a change shows.
              items:
                allOf:
                  - $ref: "#/components/schemas/Change"
                  - type: object
                    required: [agent, skill, context, cells]
                    properties:
                      agent: {type: string}
                      skill: {type: string}
                      context: {$ref: "#/components/schemas/Context"}
                      cells: {type: integer, description: How many of the agent's cells of the skill it applies to.}
            shadow:
              description: All scored work that had a choice of agents in shadow mode, if there is any.
              allOf:
                - $ref: "#/components/schemas/Advice"
                - type: object
                  required: [outcomes, disagreements]
                  properties:
                    outcomes: {type: integer}
                    disagreements:
                      type: array
                      description: The commonest 20.
                      items:
                        allOf:
                          - $ref: "#/components/schemas/Advice"
                          - type: object
                            required: [agent, skill, context, recommended]
                            properties:
                              agent: {type: string}
                              skill: {type: string}
                              context: {$ref: "#/components/schemas/Context"}
                              recommended: {type: string}

    BeliefPage:
      type: object
      required: [beliefs]
      properties:
        beliefs: {type: array, items: {$ref: "#/components/schemas/Belief"}}
        next_cursor: {type: string}

    Agent:
      type: object
      additionalProperties: false
      properties:
        namespace: {$ref: "#/components/schemas/OptionalName"}
        name:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: In a request it must match the path.
        skills:
          type: array
          nullable: true
          maxItems: 256
          items: {$ref: "#/components/schemas/Name"}
          description: "`*` declares them all."
        description: {type: string, nullable: true, maxLength: 16384}
        confidence:
          nullable: true
          description: |
            The agent's own guess at its chance of success: one number, numbers by skill, or
            claims about skills and contexts. The claim with most labels applies.
          oneOf:
            - {type: number, minimum: 0, maximum: 1}
            - {type: object, additionalProperties: {type: number, minimum: 0, maximum: 1}}
            - {type: array, maxItems: 256, items: {$ref: "#/components/schemas/Claim"}}
        cost: {type: number, nullable: true, minimum: 0, description: The cost of a task until outcomes tell.}
        backbone: {type: string, nullable: true, maxLength: 256, description: The model behind the agent.}
        revision: {type: string, nullable: true, maxLength: 256, description: Change it when the agent's prompt or model changes.}
        disabled: {type: boolean, nullable: true}
        unavailable_until: {type: string, nullable: true, format: date-time, description: The end of a current outage. Ignored in a request.}

    Claim:
      type: object
      additionalProperties: false
      required: [value]
      properties:
        skill: {$ref: "#/components/schemas/OptionalName"}
        context: {nullable: true, allOf: [{$ref: "#/components/schemas/Context"}]}
        value: {type: number, minimum: 0, maximum: 1}

    Namespace:
      type: object
      additionalProperties: false
      properties:
        name:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: In a request it must match the path.
        mode: {nullable: true, allOf: [{$ref: "#/components/schemas/Mode"}]}
        learning: {type: boolean, nullable: true, description: While false outcomes are recorded but never learned from.}
        share:
          type: number
          nullable: true
          minimum: 0
          maximum: 1
          description: The part of the sessions that is routed, 1 by default. The rest is the control group.
        budget: {nullable: true, allOf: [{$ref: "#/components/schemas/Budget"}]}
        guard: {type: boolean, nullable: true, description: "Go to shadow mode if the routed group is surely worse. It is on by default."}
        guard_reason: {type: string, nullable: true, description: Why the guard did so. A request's is ignored.}

    Budget:
      type: object
      additionalProperties: false
      properties:
        per_task:
          allOf: [{$ref: "#/components/schemas/Amount"}]
          description: The mean cost that a routed task may have, all its attempts together. 0 removes the budget.

    Interval:
      type: object
      description: A difference, and the range in which the true one lies.
      required: [difference, low, high]
      properties:
        difference: {type: number}
        low: {type: number}
        high: {type: number}

    Group:
      type: object
      description: One group's means, in which each session counts once. Cost and latency are for a request, with its detours and attempts.
      required: [sessions, scored]
      properties:
        sessions: {type: integer}
        scored: {type: integer, description: The sessions that have a score.}
        success: {type: number}
        human_success: {type: number, description: By people's verdicts alone.}
        cost: {type: number}
        tokens: {type: number}
        latency_ms: {type: number}
        wrong_turns: {type: number, description: The part of the handoffs among specialists that went to the wrong one.}

    Lift:
      type: object
      description: |
        The routed group less the control group. The intervals hold however often one looks.
        One that the data cannot yet give is left out.
      required: [namespace, share, routed, control, verdict, summary]
      properties:
        namespace: {type: string}
        share: {type: number}
        success_value: {type: number}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        ended: {type: boolean, description: "There is no control group any more, so the figures are those of `since` to `until`."}
        routed: {$ref: "#/components/schemas/Group"}
        control: {$ref: "#/components/schemas/Group"}
        success: {$ref: "#/components/schemas/Interval"}
        human_success: {$ref: "#/components/schemas/Interval"}
        cost: {$ref: "#/components/schemas/Interval"}
        tokens: {$ref: "#/components/schemas/Interval"}
        latency_ms: {$ref: "#/components/schemas/Interval"}
        wrong_turns: {$ref: "#/components/schemas/Interval"}
        net:
          allOf: [{$ref: "#/components/schemas/Interval"}]
          description: Success, less cost over `success_value`. The verdict rests on it, or on `success` without it.
        verdict: {type: string, x-extensible-enum: [better, worse, no_difference, undecided]}
        sessions_needed: {type: integer, description: About how many more would settle an undecided verdict.}
        warnings: {type: array, items: {type: string}}
        summary: {type: string, description: The conclusion in words.}

    Retraction:
      type: object
      additionalProperties: false
      description: Either `ids`, or `agent` with `since`.
      properties:
        namespace: {$ref: "#/components/schemas/OptionalName"}
        ids: {type: array, nullable: true, maxItems: 500, items: {$ref: "#/components/schemas/Name"}, description: Ids of outcomes.}
        agent: {$ref: "#/components/schemas/OptionalName"}
        since: {type: string, nullable: true, format: date-time}
        until: {type: string, nullable: true, format: date-time, description: Now if left out. Both ends are included.}
        source: {type: string, nullable: true, x-extensible-enum: [human, program, judge, silence], description: Only this source's verdicts.}
        dry_run: {type: boolean, nullable: true, description: "Say what would be taken back, and take nothing."}

    Retracted:
      type: object
      required: [retracted, applied]
      properties:
        retracted: {type: integer, description: The outcomes that this request took back.}
        applied: {type: boolean, description: Beliefs already show it. If not they soon will.}
        successes: {type: object, additionalProperties: {type: integer}, description: By source.}
        failures: {type: object, additionalProperties: {type: integer}, description: By source.}

    Reset:
      type: object
      additionalProperties: false
      description: Exactly one of `agent` and `all`.
      properties:
        namespace: {$ref: "#/components/schemas/OptionalName"}
        agent: {$ref: "#/components/schemas/OptionalName"}
        all: {type: boolean, nullable: true, description: Every agent in the namespace.}

    TeamRequest:
      type: object
      additionalProperties: false
      description: "`task` and `backbone` are required, unless there is `after`."
      properties:
        namespace: {$ref: "#/components/schemas/OptionalName"}
        task:
          allOf: [{$ref: "#/components/schemas/Task"}]
          description: Its `text` is required.
        backbone:
          allOf: [{$ref: "#/components/schemas/Name"}]
          description: The model that will play the roles, as agents and fingerprints name it.
        success_value:
          allOf: [{$ref: "#/components/schemas/Amount"}]
          description: What a success is worth, in money. At 0, costs count by their ratios. Beats the setting.
        attempts:
          type: integer
          nullable: true
          minimum: 0
          maximum: 10
          description: How many attempts the caller will make at most. With more than one, the backbone goes alone first.
        after:
          allOf: [{$ref: "#/components/schemas/OptionalName"}]
          description: The plan whose attempt failed. What its request said holds unless given. A null `formation` means stop.

    Team:
      type: object
      required: [id, namespace, time, backbone, skill, context, method, predicted_success, rounds, roles, edges]
      properties:
        id: {type: string}
        namespace: {type: string}
        time: {type: string, format: date-time}
        backbone: {type: string}
        skill: {type: string}
        context: {$ref: "#/components/schemas/Context"}
        method: {type: string, x-extensible-enum: [model, heuristic], description: docs/guides/teams.md explains each.}
        reason:
          type: string
          x-extensible-enum: [no_model, no_fingerprint, encoder_failed, unfamiliar_query]
          description: Why the heuristic was used.
        formation:
          type: string
          nullable: true
          x-extensible-enum: [solo, team]
          description: Null means stop, and answers only a request with `after`. A stop has no roles, is not kept, and takes no outcome.
        formation_reason:
          type: string
          x-extensible-enum:
            [as_planned, solo_first, best_score, within_margin, explore, tie_proposed, only_candidate, shadow, out_of_attempts, all_failed, not_worth_retrying]
        planned_formation: {type: string, x-extensible-enum: [solo, team], description: What the method alone would have chosen.}
        candidates:
          type: array
          description: What has been learned of each formation that has not failed. `agent` is `solo` or `team`.
          items: {$ref: "#/components/schemas/Candidate"}
        success_value: {type: number}
        attempt: {type: integer, minimum: 1, description: "Which attempt at the task this is, from 1."}
        attempts: {type: integer}
        after: {type: string}
        failed: {type: array, items: {type: string}, description: The formations that have failed on the task.}
        predicted_success: {type: number, minimum: 0, maximum: 1, description: The chance that the backbone would succeed alone.}
        rounds: {type: integer, minimum: 1, description: How many times the roles speak. The last role speaks once.}
        roles:
          type: array
          description: The active roles in speaking order. Only a stop has none. The last one answers, and every other has a path to it.
          items: {$ref: "#/components/schemas/Role"}
        edges:
          type: array
          description: Each goes from an earlier role to a later one, so there is no cycle.
          items: {$ref: "#/components/schemas/Edge"}
        trace_id: {type: string}

    Role:
      type: object
      required: [name, activation, agent, prompt]
      properties:
        name: {type: string}
        activation: {type: number, minimum: 0, maximum: 1}
        agent:
          type: string
          nullable: true
          description: The router's pick among the agents declared with this backbone, or null. One agent may get several roles.
        prompt: {type: string, description: The role's system message.}

    Edge:
      type: object
      required: [from, to, probability]
      properties:
        from: {type: string}
        to: {type: string, description: The role that hears `from`.}
        probability: {type: number, minimum: 0, maximum: 1}

    TeamRecord:
      allOf:
        - $ref: "#/components/schemas/Team"
        - type: object
          required: [outcomes]
          properties:
            text: {type: string, description: The first and last 512 bytes of the task unless `store_text` is off.}
            outcomes: {type: array, items: {$ref: "#/components/schemas/Report"}}

    TeamPage:
      type: object
      required: [teams]
      properties:
        teams: {type: array, items: {$ref: "#/components/schemas/TeamRecord"}}
        next_cursor: {type: string}

    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [ok, degraded]}
        problems:
          type: object
          additionalProperties: {type: string}
          description: What is wrong with each broken part.
        fleet:
          type: object
          description: With `--fleet`, how far the sidecar is from the others.
          required: [lag_seconds, unread_messages, unsent_events, waiting_outcomes]
          properties:
            lag_seconds: {type: number, description: For how long it may have missed what they learned. It is 0 when in step.}
            unread_messages: {type: integer, description: Messages in the fleet's stream that it has yet to read.}
            unsent_events: {type: integer, description: Events on its disk that are not known to be in the stream.}
            waiting_outcomes: {type: integer, description: Outcomes that wait for their decision to arrive.}

    Problem:
      type: object
      description: An RFC 9457 problem document.
      required: [type, title, status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: Stable. docs/reference/api.md lists them.}
        detail: {type: string, description: Names the field and the remedy.}
