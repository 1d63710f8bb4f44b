# cases_test.go explains the notation.

- name: a lone agent has one job
  steps: |
    user: I want my money back
    refunds asks
    user: Order 17
    refunds tool
    refunds replies
  jobs: [refunds finished worked]
  lessons: []

- name: agents that speak in a fixed order each have a job
  steps: |
    user: Write a poem
    writer replies
    critic replies
    writer replies
    critic replies
  jobs: [writer finished worked, critic finished worked]

- name: a call that is repeated to another agent was a wrong turn
  steps: |
    user: I want my money back
    triage calls sales: Refund the customer's kettle
    sales replies
    triage calls refunds: Please refund the customer's kettle
    refunds tool
    refunds replies
    triage replies
  wrong: [triage > sales for refunds (repeated_call)]
  wasted: [2, 3]
  jobs: [triage finished, sales passed, refunds finished worked]
  lessons: [1 refunds confirmed]

- name: it is only possible if the caller may have passed one message with two requests to both
  steps: |
    user: Sell me a toaster, and refund the kettle
    triage calls sales: Sell me a toaster, and refund the kettle
    sales tool
    sales replies
    triage calls refunds: Sell me a toaster, and refund the kettle
    refunds tool
    refunds replies
    triage replies
  opinion: {fit: {refunds: 0, sales: -1}, several: true}
  wrong: ["triage > sales for refunds? (shared_message)"]
  lessons: []

- name: so is a like task for a second agent without tools, which may be the next stage
  specialists: [writer, critic]
  steps: |
    user: A poem, please
    triage calls writer: Write a short poem about the sea in winter
    writer replies
    triage calls critic: Review a short poem about the sea in winter
    critic replies
    triage replies
  wrong: ["triage > writer for critic? (shared_message)"]
  lessons: []

- name: different tasks are no wrong turn, with tools or without
  steps: |
    user: Refund the kettle, and sell me a toaster
    triage calls sales: Recommend a toaster
    sales replies
    triage calls refunds: Refund the kettle
    refunds tool
    refunds replies
    triage replies
  lessons: []

- name: a call teaches nothing while the caller may call another
  steps: |
    user: Refund the kettle, and sell me a toaster
    triage calls refunds: Refund the kettle
    refunds tool
    refunds replies
  lessons: []

- name: one task for several agents at once is no wrong turn
  steps: |
    user: What do you all think of the kettle
    triage calls sales: Give your view of the kettle
    triage calls refunds: Give your view of the kettle
    sales replies in 1
    refunds tool in 2
    refunds replies in 2
    triage replies

- name: nor is one for each agent that the user named
  specialists: [french_agent, spanish_agent]
  steps: |
    user: Translate good morning to French and Spanish
    triage calls french_agent: good morning
    french_agent replies
    triage calls spanish_agent: good morning
    spanish_agent replies
    triage replies

- name: it is one if the user named only the second
  specialists: [french_agent, spanish_agent]
  steps: |
    user: Translate good morning to Spanish
    triage calls french_agent: good morning
    french_agent replies
    triage calls spanish_agent: good morning
    spanish_agent replies
    triage replies
  wrong: [triage > french_agent for spanish_agent (repeated_call)]

- name: parents keep two calls to one agent apart
  steps: |
    user: Refund the kettle and the lamp
    triage calls refunds: Refund the kettle
    triage calls refunds: Refund the lamp
    refunds tool in 1
    refunds fails in 2
    refunds replies in 1
  jobs: [triage open, refunds finished worked, refunds failed]

- name: a task that is repeated after a failure is no wrong turn
  steps: |
    user: I want my money back
    triage calls refunds: Refund the kettle
    refunds fails
    triage calls sales: Refund the kettle
    sales tool
    sales replies

- name: an orchestrator rewords a task for the agent that has the tools
  specialists: [surfer, assistant]
  steps: |
    user: Which city is in the picture of 3 August
    boss calls surfer: Open the archive of pictures
    surfer tool
    surfer replies
    boss calls surfer: Scroll down
    surfer tool
    surfer replies
    boss calls assistant: Instead of scrolling, search directly for the picture of 3 August
    assistant replies
    boss calls surfer: Search for the picture of 3 August and name the city
    surfer tool
    surfer replies
  wrong: [boss > assistant for surfer (repeated_call)]
  jobs: [boss open, surfer finished worked, assistant passed, surfer finished worked]

- name: a manager returns to its planner, which has no tools
  specialists: [planner, search, analyst]
  steps: |
    user: Who scored most in 2006
    manager > planner
    planner replies
    manager > search
    search tool
    search replies
    manager > planner
    planner replies
    manager > analyst
    analyst tool
    analyst replies
    manager > planner
    planner replies

- name: a manager's second choice may be a second stage
  steps: &second |
    user: I want my money back
    triage > sales
    sales replies
    triage > refunds
    refunds tool
    refunds replies
  wrong: ["triage > sales for refunds? (shared_message)"]

- name: unless triage knows that the first serves other requests
  steps: *second
  opinion: {fit: {refunds: 0, sales: -1.5}}
  wrong: [triage > sales for refunds (misfit)]

- name: workers without tools that hand back in turn may be stages too
  specialists: [researcher, writer]
  steps: |
    user: Tell me about kettles
    boss > researcher
    researcher replies
    researcher > boss
    boss > writer
    writer replies
    writer > boss
    boss replies
  wrong: ["boss > researcher for writer? (shared_message)"]

- name: teams inside a team have a wrong turn at each level
  specialists: [shop, billing]
  steps: |
    user: I want my money back
    top > shop
    shop > sales [sales stock]
    sales replies
    sales > shop
    shop replies
    shop > top
    top > billing
    billing > invoices [invoices refunds]
    invoices replies
    invoices > billing
    billing > refunds
    refunds tool
    refunds replies
    refunds > billing
    billing replies
    billing > top
    top replies
  wrong: [top > shop for billing (no_work), billing > invoices for refunds (no_work)]
  lessons: [1 billing confirmed, 8 refunds confirmed]

- name: so have teams that are called
  specialists: [shop, billing]
  steps: |
    user: I want my money back
    top calls shop: Refund the kettle
    shop replies
    top calls billing: Refund the kettle
    billing > invoices [invoices refunds]
    invoices > refunds
    refunds tool
    refunds replies
    top replies
  wrong: [top > shop for billing (repeated_call), billing > invoices for refunds (no_work)]
