// Plain words for the API's codes. A code from a later version is shown as it is.

const glossary = (entries) => (code) => (Object.hasOwn(entries, code) ? entries[code] : code.replaceAll("_", " "));

// Each verdict has a sign as well as a tone, so that it reads without colour.
export const verdicts = {
  misdelegation: { label: "Misdelegation", sign: "⚑", tone: "bad" },
  possible_misdelegation: { label: "Possible wrong turn", sign: "?", tone: "warn" },
  success: { label: "Success", sign: "✓", tone: "good" },
  failure: { label: "Failure", sign: "✕", tone: "plain" },
  hard_for_everyone: { label: "Hard for everyone", sign: "✕", tone: "plain" },
  exploration: { label: "Failed exploring", sign: "✕", tone: "info" },
  saving: { label: "Failed saving cost", sign: "✕", tone: "info" },
  outage: { label: "Outage", sign: "!", tone: "warn" },
  cancelled: { label: "Cancelled", sign: "–", tone: "plain" },
};

export const reason = glossary({
  best_score: "Best score",
  within_margin: "Kept: no peer cleared the margin",
  tie_proposed: "Tie, so the framework's choice",
  tie_random: "Tie, drawn at random",
  explore: "Exploring",
  fixed: "Fixed by the policy",
  only_candidate: "Only candidate",
  nobody_eligible: "Nobody eligible",
  proposed_unchallenged: "The framework's choice, unchallenged",
  shadow: "Shadow mode",
  loop_broken: "Breaking a loop",
  control: "Control group",
  observed: "The framework's choice, watched",
  learned_triage: "Learned triage",
  triage_agreed: "The framework's triage, and Cadmas agreed",
  triage_unsure: "The framework's triage, as Cadmas was unsure",
  triage_audit: "The framework's triage, as a check on Cadmas",
  triage_off: "The framework's triage, as learned triage is off",
  out_of_attempts: "No attempt was left",
  all_failed: "Every agent had failed",
  not_worth_retrying: "Another attempt was not worth its cost",
});

export const cause = glossary({
  framework_choice: "the framework's own choice",
  margin: "the margin kept the task with its holder",
  stale_belief: "a belief that was out of date",
  fallback_tag: "a guessed tag",
  handed_back: "the agent handed it back",
  wrong_specialist: "it was sent to the wrong specialist",
});

export const why = glossary({
  no_work: "The agent passed the request on without working on it.",
  repeated_call: "Another agent was then given nearly the same task.",
  repeated_message: "The user asked again, and another agent served the request.",
  misfit: "The agent soon lost the request, and earlier ones show that it is another's job.",
  reviewed: "A person says so.",
  shared_message: "The agent did something and passed the message on, which may have held two requests.",
  short_job: "The agent answered once and the next message went elsewhere, which may have been a new topic.",
  unresolved: "The agent passed the request on, and nobody resolved it.",
});

// states describe a job that has no verdict.
export const states = glossary({
  open: "No outcome yet",
  finished: "Finished, not rated",
  passed: "Passed on",
  closed: "No outcome expected",
});

export const judging = glossary({
  pending: "Waiting for the judge",
  judged: "Graded by the judge",
  abstained: "The judge could not tell",
  failed: "The judge failed",
});

export const source = glossary({
  human: "Rated by a person",
  program: "Reported by the program",
  judge: "Graded by a judge",
  silence: "Nobody complained",
});

export const ineligibility = glossary({
  excluded: "excluded by the caller",
  lacks_skill: "lacks the skill",
  unavailable: "in an outage",
  loop: "would repeat a loop",
});

export const tagSource = glossary({
  request: "The caller",
  tagger: "The tagger",
  session: "The session's last task",
  triage: "Learned triage",
  fallback: "A guess, as the tagger failed",
});

export const heuristicReason = glossary({
  no_model: "no model is loaded",
  no_fingerprint: "the backbone has no fingerprint",
  encoder_failed: "the encoder failed",
  unfamiliar_query: "the task is unlike the model's training data",
});

export const formationReason = glossary({
  as_planned: "too little has been learned to depart from the plan",
  best_score: "outcomes show that this does better",
  within_margin: "a team is not far enough ahead",
  explore: "it was tried in order to learn",
  solo_first: "a team can follow if this fails",
  only_candidate: "the other formation has failed",
  tie_proposed: "a tie leaves the plan as it is",
  shadow: "shadow mode leaves the plan as it is, and makes no retry",
});
