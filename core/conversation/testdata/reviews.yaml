# cases_test.go explains the notation.

- name: the job's own agent dismisses a finding
  steps: &bounce |
    user: I want my money back
    triage > sales
    sales > triage
    triage > refunds
    refunds tool
    refunds replies
  reviews: {1: sales}
  lessons: [1 sales confirmed]

- name: another agent corrects it
  steps: *bounce
  reviews: {1: shipping}
  wrong: [triage > sales for shipping (reviewed)]
  lessons: [1 shipping confirmed]

- name: a request that is nobody's teaches nothing
  steps: *bounce
  reviews: {1: ""}
  wrong: [triage > sales for nobody (reviewed)]
  lessons: []

- name: a review of the last job corrects those before it
  steps: *bounce
  reviews: {3: shipping}
  wrong: [triage > sales for shipping (no_work), triage > refunds for shipping (reviewed)]
  jobs: [sales passed, triage passed, refunds passed]
  lessons: [1 shipping confirmed]

- name: a review confirms what was only possible
  steps: |
    user: I want my money back
    triage > sales
    sales tool
    sales > refunds
    refunds tool
    refunds replies
  reviews: {1: refunds}
  wrong: [triage > sales for refunds (reviewed)]
  lessons: [1 refunds confirmed, 3 refunds confirmed]
