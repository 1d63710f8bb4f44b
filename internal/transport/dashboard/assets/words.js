// Plain words for the API's codes. A code from a later version is shown as it is.

const glossary = (entries) => (code) => (Object.hasOwn(entries, code) ? entries[code] : code.replaceAll("_", " "));

// Each verdict has a sign as well as a tone, so that it reads without colour.
export const verdicts = {
  misdelegation: { label: "Misdelegation", sign: "⚑", tone: "bad" },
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
});

export const cause = glossary({
  framework_choice: "the framework's own choice",
  margin: "the margin kept the task with its holder",
  stale_belief: "a belief that was out of date",
  fallback_tag: "a guessed tag",
  handed_back: "the agent handed it back",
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
  fallback: "A guess, as the tagger failed",
});

export const heuristicReason = glossary({
  no_model: "no model is loaded",
  no_fingerprint: "the backbone has no fingerprint",
  encoder_failed: "the encoder failed",
});
