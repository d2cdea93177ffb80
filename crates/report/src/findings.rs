//! The answers that a record gives, in sentences. A family states its own as a [`Topic`], and the
//! summary, the report and the Markdown export all show the same ones.

pub mod advice;
mod crossing;
pub mod knee;
mod own;
pub mod phrases;
mod results;
mod topic;

pub use crossing::Crossing;
pub use own::OWN;
pub use results::Results;
pub use topic::{Answer, Rate, Topic, Variants, answers};
