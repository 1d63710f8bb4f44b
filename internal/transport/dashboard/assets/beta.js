// The Beta distribution, as far as drawing needs it.

// interval returns the range that holds the middle 90%. It integrates over the
// log-odds, where the density is smooth for any parameters.
export function interval({ alpha, beta }) {
  const steps = Math.min(alpha, beta) < 1 ? 1000 : 100;
  const mode = Math.log(alpha / beta);
  const width = (12 * Math.sqrt(1 / alpha + 1 / beta + alpha ** -2 + beta ** -2)) / steps;
  const softplus = (t) => Math.max(t, 0) + Math.log1p(Math.exp(-Math.abs(t)));
  const logDensity = (t) => -alpha * softplus(-t) - beta * softplus(t);
  const [edge, peak] = [(i) => mode + (i - steps / 2) * width, logDensity(mode)];
  const below = [0];
  for (let i = 0; i < steps; i++) below.push(below[i] + Math.exp(logDensity(edge(i + 0.5)) - peak));
  return [0.05, 0.95].map((share) => {
    const mass = share * below[steps];
    const i = below.findIndex((sum) => sum > mass) - 1;
    return 1 / (1 + Math.exp(-edge(i + (mass - below[i]) / (below[i + 1] - below[i]))));
  });
}

// fromMoments returns the Beta distribution with this mean and standard deviation.
export function fromMoments({ mean, stddev }) {
  const strength = (mean * (1 - mean)) / stddev ** 2 - 1;
  return { alpha: mean * strength, beta: (1 - mean) * strength };
}

// curve returns points of the density, scaled so that the highest is 1.
export function curve({ alpha, beta, mean, stddev }) {
  const [from, until] = [Math.max(mean - 6 * stddev, 0), Math.min(mean + 6 * stddev, 1)];
  const xs = Array.from({ length: 160 }, (_, i) => from + ((i + 0.5) / 160) * (until - from));
  const logs = xs.map((x) => (alpha - 1) * Math.log(x) + (beta - 1) * Math.log(1 - x));
  const peak = Math.max(...logs);
  return xs.map((x, i) => [x, Math.exp(logs[i] - peak)]);
}

// likely returns the 90% range of a share that was seen in some trials, widened to hold that share.
export function likely(share, trials) {
  const [low, high] = interval({ alpha: share * trials + 0.5, beta: (1 - share) * trials + 0.5 });
  return [Math.min(low, share), Math.max(high, share)];
}
