//! Values that cross the boundary as one word.

/// The second argument of `sgx_bench_ocall_sleep`, which says what the first is.
///
/// The last two stand for the OCALLs of the SDK's mutex. They have no indexes of their own, because
/// the indexes after the suite's belong to the OCALLs of someone else's enclave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sleep {
    /// Nanoseconds from now.
    Relative,
    /// A reading of the clock.
    Absolute,
    /// The calling thread, which sleeps until its event is set.
    UntilWoken,
    /// The thread whose event is to be set.
    WakeOther,
}

impl Sleep {
    pub fn from_word(word: u64) -> Option<Self> {
        let all = [
            Self::Relative,
            Self::Absolute,
            Self::UntilWoken,
            Self::WakeOther,
        ];
        all.into_iter().find(|how| *how as u64 == word)
    }
}

/// The result of `sgx_bench_run`: the SGX instructions that its operations executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instructions {
    pub egetkey: u32,
    pub ereport: u32,
}

impl Instructions {
    pub const fn to_word(self) -> u64 {
        (self.ereport as u64) << 32 | self.egetkey as u64
    }

    pub const fn from_word(word: u64) -> Self {
        Self {
            egetkey: word as u32,
            ereport: (word >> 32) as u32,
        }
    }
}
