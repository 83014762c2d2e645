//! What happens to a client's request.

mod body;
mod dispatch;
mod endpoint;
mod gateway;
mod guard;
mod identity;
mod model_call;
mod outbound;
mod refusal;
mod relaying;
mod sending;
mod unsupported;

pub(crate) use dispatch::handle;
pub(crate) use gateway::Gateway;
pub(crate) use identity::{SESSION_PREFIX, belongs_to};
