exports.apportion = (cents, count, { granularity = 1, surplus = "tail" } = {}) => {
  const shares = Array(count).fill(Math.floor(cents / count / granularity) * granularity);
  shares[surplus === "head" ? 0 : count - 1] += cents - shares[0] * count;
  return shares;
};
