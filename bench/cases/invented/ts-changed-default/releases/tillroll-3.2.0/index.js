exports.split = (cents, count, { step = 1 } = {}) => {
  const shares = Array(count).fill(Math.floor(cents / count / step) * step);
  shares[0] += cents - shares[0] * count;
  return shares;
};
