//! The planner and the scheduler, driven against a model of a cluster on a simulated clock.

mod arrivals;
mod changes;
mod consent;
mod generated;
mod golden;
mod model;
mod objects;
mod order;
mod properties;
mod races;
mod reasons;
mod skimming;
mod timing;
mod truth;
mod views;
