//! Each refusal, with its way forward and the nearest case that is harmless.
//! Those about volumes, admission and RBAC are with their topics.

mod guests;
mod namespaces;
mod products;
mod strands;
