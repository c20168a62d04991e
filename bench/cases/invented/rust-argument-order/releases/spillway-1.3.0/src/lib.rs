/// A token bucket that starts empty.
pub struct Bucket(u32, u32);

impl Bucket {
    /// Holds at most `capacity` tokens, and gains `rate` tokens each second.
    pub fn new(capacity: u32, rate: u32) -> Self {
        Self(capacity, rate)
    }

    /// Returns the number of tokens after `seconds`.
    pub fn level(&self, seconds: u32) -> u32 {
        self.0.min(self.1 * seconds)
    }
}
