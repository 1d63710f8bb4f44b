# cases_test.go explains the notation.

- name: an agent that hands back without a tool was a wrong turn
  steps: |
    user: I want my money back
    triage > sales
    sales > triage
    triage > refunds
    refunds tool
    refunds replies
  wrong: [triage > sales for refunds (no_work)]
  wasted: [2, 3]
  jobs: [sales passed, triage passed, refunds finished worked]
  lessons: [1 refunds confirmed]

- name: polite words are no work
  steps: |
    user: I want my money back
    triage > sales
    sales replies
    sales > refunds
    refunds replies
  wrong: [triage > sales for refunds (no_work)]
  jobs: [sales passed, refunds finished worked]

- name: the right agent asks a question, and the user leaves
  steps: |
    user: I want my money back
    triage > sales
    sales > triage
    triage > refunds
    refunds asks
  wrong: [triage > sales for refunds (no_work)]
  jobs: [sales passed, triage passed, refunds open worked]

- name: each of two bounces is a wrong turn
  steps: |
    user: I want my money back
    triage > sales
    sales > triage
    triage > shipping
    shipping > triage
    triage > refunds
    refunds tool
  wrong: [triage > sales for refunds (no_work), triage > shipping for refunds (no_work)]

- name: a request that is passed along makes one wrong turn
  steps: |
    user: I want my money back
    triage > sales
    sales > shipping [shipping refunds]
    shipping > refunds
    refunds tool
  wrong: [triage > sales for refunds (no_work)]
  wasted: [2, 3]

- name: nothing is said until another agent has the request in hand
  steps: |
    user: I want my money back
    triage > sales
    sales > triage
    triage > refunds
  lessons: []

- name: a bounce that nobody resolves is possible
  steps: |
    user: Can you water my plants
    triage > sales
    sales > triage
    triage replies
  wrong: ["triage > sales for nobody? (unresolved)"]
  lessons: []

- name: an agent that consults another and then resolves the request was right
  steps: |
    user: My flight was late and I want compensation
    triage > refunds
    refunds > faq [faq triage]
    faq tool
    faq > triage
    triage > refunds
    refunds tool
    refunds replies
  lessons: [1 refunds confirmed]

- name: so was one that gets it straight back
  steps: |
    user: My flight was late and I want compensation
    triage > refunds
    refunds > faq
    faq replies
    faq > refunds
    refunds tool
    refunds replies
  lessons: [1 refunds confirmed]

- name: the agent that it consults may have answered without a tool
  steps: |
    user: My flight was late and I want compensation
    triage > refunds
    refunds > faq
    faq > refunds
    refunds tool
    refunds replies
  wrong: ["refunds > faq for refunds? (shared_message)"]

- name: a wrong turn before a consultation was for the agent that resolves
  steps: |
    user: My flight was late and I want compensation
    triage > sales
    sales > triage
    triage > refunds
    refunds > faq [faq triage]
    faq tool
    faq > triage
    triage > refunds
    refunds tool
    refunds replies
  wrong: [triage > sales for refunds (no_work)]
  lessons: [1 refunds confirmed]

- name: a peer that does nothing and hands back was a wrong turn
  specialists: [hotels]
  steps: |
    user: Book a flight to Oslo
    flights tool
    flights asks
    user: Yes, book it
    flights > hotels
    hotels > flights
    flights replies
  wrong: [flights > hotels for flights (no_work)]

- name: an agent that calls another as a tool was right
  steps: |
    user: My flight was late and I want compensation
    triage > refunds
    refunds calls faq [faq policies]: What is owed for a delay
    faq tool
    faq replies
    refunds replies
  lessons: [1 refunds confirmed]

- name: one that resumes with the next message may have consulted
  steps: |
    user: My flight was late and I want compensation
    triage > refunds
    refunds > faq
    faq tool
    faq replies
    user: Then please go ahead
    faq > triage
    triage > refunds
    refunds tool
    refunds replies
  wrong: ["triage > refunds for faq? (shared_message)"]

- name: a later request for the same agent leaves a wrong turn sure
  steps: &later |
    user: I want my money back
    triage > sales
    sales > refunds
    refunds tool
    refunds replies
    user: Do you sell smokers
    triage > sales
    sales tool
    sales replies
    user: Refund my gloves too
    triage > sales
    sales > refunds
    refunds tool
    refunds replies
  wrong: [triage > sales for refunds (no_work), triage > sales for refunds (no_work)]

- name: unless the first message seems to have asked for both agents
  steps: *later
  opinion: {fit: {refunds: 0, sales: -1}, several: true}
  wrong: ["triage > sales for refunds? (shared_message)", triage > sales for refunds (no_work)]

- name: an answer to the consulted agent's question is no new request
  steps: |
    user: My flight was late and I want compensation
    triage > refunds
    refunds > faq
    faq tool
    faq asks
    user: Yes, please go ahead
    triage > refunds
    refunds tool
    refunds replies
  wrong: ["triage > refunds for faq? (shared_message)"]

- name: a guardrail has no job
  steps: |
    user: I want my money back
    guardrail replies
    triage > refunds
    refunds tool
    refunds replies
  jobs: [refunds finished worked]
  lessons: [2 refunds confirmed]

- name: a lookup before a handoff is possible until triage knows the request
  steps: &lookup |
    user: I want my money back
    triage > sales
    sales tool
    sales > triage
    triage > refunds
    refunds tool
    refunds replies
  wrong: ["triage > sales for refunds? (shared_message)"]
  lessons: []

- name: it is sure once triage does, and confirms nothing
  steps: *lookup
  opinion: {fit: {refunds: 0, sales: -5}}
  wrong: [triage > sales for refunds (misfit)]
  jobs: [sales passed, triage passed, refunds finished worked]
  lessons: [1 refunds]

- name: but not if the message may hold two requests
  steps: *lookup
  opinion: {fit: {refunds: 0, sales: -5}, several: true}
  wrong: ["triage > sales for refunds? (shared_message)"]

- name: two requests in one message are no wrong turn and no lesson
  steps: *lookup
  opinion: {fit: {refunds: -3, sales: 0}}
  jobs: [sales finished worked, triage passed, refunds finished worked]
  lessons: []

- name: an agent without tools may have served one of two requests as it handed on
  steps: &toolless |
    user: What does the kettle cost? And I want my money back for the toaster
    triage > sales
    sales > refunds
    refunds replies
  opinion: {fit: {refunds: 0, sales: -1, shipping: -4}, several: true}
  wrong: ["triage > sales for refunds? (shared_message)"]
  lessons: []

- name: but not if both requests seem to be other agents' jobs
  steps: *toolless
  opinion: {fit: {refunds: 0, sales: -4, shipping: -1}, several: true}
  wrong: [triage > sales for refunds (no_work)]

- name: nor in a team that works with tools
  steps: |
    user: What does the kettle cost? And I want my money back for the toaster
    triage > sales
    sales > refunds
    refunds tool
    refunds replies
  opinion: {fit: {refunds: 0, sales: -1, shipping: -4}, several: true}
  wrong: [triage > sales for refunds (no_work)]

- name: an agent that fails was not chosen wrongly
  steps: |
    user: I want my money back
    triage > refunds
    refunds fails
    triage > sales
    sales tool
    sales replies
  jobs: [refunds failed, sales finished worked]
  lessons: []

- name: the way to an agent that the sender cannot reach is no wrong turn
  steps: |
    user: I want my money back
    triage > billing [billing shipping]
    billing > refunds [refunds invoices]
    refunds tool
    refunds replies
  lessons: [1 billing confirmed, 2 refunds confirmed]

- name: without lists of specialists, a hand-back still shows
  specialists: []
  steps: |
    user: I want my money back
    triage > sales
    sales > triage
    triage > refunds
    refunds tool
  wrong: [triage > sales for refunds (no_work)]

- name: and a direct handoff is possible
  specialists: []
  steps: |
    user: I want my money back
    triage > sales
    sales > refunds
    refunds tool
    refunds replies
  wrong: ["triage > sales for nobody? (unresolved)"]

- name: steps with no text show wrong turns and teach nothing
  steps: |
    user:
    triage > sales
    sales > triage
    triage > refunds
    refunds tool
    refunds replies
  wrong: [triage > sales for refunds (no_work)]
  lessons: []
