/// A token bucket that starts empty.
pub struct Limiter(u32, u32);

impl Limiter {
    /// Gains `refill` tokens each minute, and holds at most `burst` tokens.
    pub fn metered(refill: u32, burst: u32) -> Self {
        Self(refill, burst)
    }

    /// Returns the number of tokens after `seconds`.
    pub fn level(&self, seconds: u32) -> u32 {
        self.1.min(self.0 * seconds / 60)
    }
}
