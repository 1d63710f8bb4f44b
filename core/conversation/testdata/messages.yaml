# cases_test.go explains the notation.

- name: where the last agent keeps the user, a new topic is a new job
  steps: |
    user: I want my money back
    triage > refunds
    refunds asks
    user: Order 17
    refunds tool
    refunds replies
    user: And where is my lamp
    refunds > triage [triage shipping]
    triage > shipping
    shipping tool
    shipping replies
  jobs: [refunds finished worked, triage passed, shipping finished worked]
  lessons: [1 refunds confirmed, 8 shipping after refunds confirmed]
  turn: {agent: shipping}

- name: where each message starts at triage, a follow-up goes on with the job
  steps: |
    user: I want my money back
    triage > refunds
    refunds asks
    user: Order 17
    triage > refunds
    refunds tool
    refunds asks
  jobs: [refunds finished worked]
  lessons: [1 refunds confirmed, 4 refunds after refunds asked confirmed]
  turn: {agent: refunds, asked: true}

- name: a second request that takes the same wrong turn is a second job for its resolver
  steps: |
    user: I want my money back
    triage > sales
    sales > refunds
    refunds tool
    refunds replies
    user: Where is my refund for the second hive
    triage > sales
    sales > refunds
    refunds tool
    refunds replies
  wrong: [triage > sales for refunds (no_work), triage > sales for refunds (no_work)]
  jobs: [sales passed, refunds finished worked, sales passed, refunds finished worked]

- name: a follow-up that takes the same right route goes on with both jobs
  steps: |
    user: I want my money back
    triage > billing [billing shipping]
    billing > refunds [refunds invoices]
    refunds asks
    user: Order 17
    triage > billing [billing shipping]
    billing > refunds [refunds invoices]
    refunds tool
    refunds replies
  jobs: [billing passed, refunds finished worked]

- name: a new topic that is left with the last agent is a wrong turn of its own
  steps: |
    user: I want my money back
    triage > refunds
    refunds tool
    refunds replies
    user: And where is my lamp
    triage > refunds steered
    refunds > triage
    triage > shipping
    shipping tool
    shipping replies
  wrong: [triage > refunds for shipping (no_work)]
  jobs: [refunds finished worked, refunds passed, triage passed, shipping finished worked]
  lessons: [1 refunds confirmed, 5 shipping after refunds confirmed]

- name: the sidecar's own choice is not confirmed by silence
  steps: |
    user: I want my money back
    triage > refunds steered
    refunds tool
    refunds replies
  lessons: [1 refunds]

- name: a question that is never answered teaches nothing
  steps: |
    user: I want my money back
    triage > sales
    sales asks
  lessons: []

- name: nor does a mere reply that triage doubts
  steps: |
    user: I want my money back
    triage > sales
    sales replies
  opinion: {fit: {refunds: 0, sales: -5}}
  lessons: []

- name: the user asks again, and another agent serves
  steps: |
    user: I want my money back
    triage > sales
    sales replies
    user: I want my money back!
    sales > triage
    triage > refunds
    refunds tool
    refunds replies
  wrong: [triage > sales for refunds (repeated_message)]
  jobs: [sales passed, triage passed, refunds finished worked]
  lessons: [1 refunds confirmed, 5 refunds after sales confirmed]

- name: an answer that goes elsewhere may be a change of mind
  steps: &elsewhere |
    user: I want my money back
    triage > sales
    sales asks
    user: The kettle leaks and I am returning it
    triage > refunds
    refunds tool
    refunds replies
  wrong: ["triage > sales for refunds? (short_job)"]
  lessons: [4 refunds after sales asked confirmed]

- name: it is a wrong turn if the first message was the other agent's too
  steps: *elsewhere
  opinion: {fit: {refunds: 0, sales: -5}}
  wrong: [triage > sales for refunds (misfit)]

- name: and none if that message fitted its agent
  steps: *elsewhere
  opinion: {fit: {refunds: -5, sales: 0}}

- name: saying yes twice is not asking again
  steps: |
    user: I want a kettle
    triage > sales
    sales tool
    sales asks
    user: Yes
    triage > sales
    sales asks
    user: Yes
    triage > shipping
    shipping tool
    shipping replies

- name: a wordless message inherits no text
  steps: |
    user: Please refund the kettle
    triage > refunds
    refunds tool
    refunds replies
    user:
    triage > shipping
    shipping tool
    shipping replies
  lessons: [1 refunds confirmed]

- name: after a gap, a message may follow up a missing one
  steps: |
    user: I want a kettle
    triage > sales
    sales asks
    gap user: How long will it take
    triage > refunds
    refunds tool
    refunds replies
  lessons: []
  turn: {agent: refunds}

- name: a bounce within one message shows even after a gap
  steps: |
    gap user: I want my money back
    triage > sales
    sales > triage
    triage > refunds
    refunds tool
  wrong: [triage > sales for refunds (no_work)]

- name: without the start, the way back to triage is no sure wrong turn
  steps: |
    gap user: And where is my lamp
    sales > triage [triage refunds shipping]
    triage > shipping
    shipping tool
    shipping replies
  wrong: ["sales > triage for shipping? (shared_message)"]
  lessons: []

- name: peers pass the user to and fro
  specialists: [hotels]
  steps: |
    user: Book a flight to Oslo
    flights tool
    flights replies
    user: And a hotel
    flights > hotels
    hotels tool
    hotels replies
    user: Move the flight to Monday
    hotels > flights [flights]
    flights tool
    flights replies
  jobs: [flights finished worked, hotels finished worked, flights finished worked]
