//! Adding edges to a graph without closing a cycle.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Edge, Graph, NodeId};
use crate::inspect::reach;

pub fn digraph<'a>(nodes: usize, edges: impl IntoIterator<Item = &'a Edge>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::with_capacity(nodes, 0);
    for _ in 0..nodes {
        graph.add_node(());
    }
    graph.extend_with_edges(edges.into_iter().map(|edge| (NodeIndex::new(edge.from), NodeIndex::new(edge.to))));
    graph
}

/// Numbers the strongly connected components. An edge is on a cycle just when its ends have the same number.
pub fn components<'a>(nodes: usize, edges: impl IntoIterator<Item = &'a Edge>) -> Vec<usize> {
    let mut numbers = vec![0; nodes];
    for (number, component) in kosaraju_scc(&digraph(nodes, edges)).into_iter().enumerate() {
        component.into_iter().for_each(|node| numbers[node.index()] = number);
    }
    numbers
}

impl Graph {
    /// Adds the edges that close no cycle, preferring those of lower rank, and returns the others with their ranks.
    pub(super) fn admit<R: Ord>(&mut self, candidates: Vec<(R, Edge)>) -> Vec<(R, Edge)> {
        let component = components(self.nodes.len(), self.edges.iter().chain(candidates.iter().map(|(_, edge)| edge)));
        let is_contested = |edge: &Edge| component[edge.from] == component[edge.to];
        let mut onward: HashMap<NodeId, Vec<NodeId>> = HashMap::new();
        self.edges
            .iter()
            .filter(|edge| is_contested(edge))
            .for_each(|edge| onward.entry(edge.from).or_default().push(edge.to));

        let (mut contested, free): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|(_, edge)| is_contested(edge));
        self.edges.extend(free.into_iter().map(|(_, edge)| edge));
        // Labels break ties, so that the order in which objects were read decides nothing.
        let labels = |edge: &Edge| (&self.nodes[edge.from].label, &self.nodes[edge.to].label);
        contested.sort_by(|(a, first), (b, second)| {
            (a, labels(first), &first.evidence).cmp(&(b, labels(second), &second.evidence))
        });

        let mut rejected = Vec::new();
        for (rank, edge) in contested {
            if reach([edge.to], |node| onward.get(&node).into_iter().flatten().copied()).contains(&edge.from) {
                rejected.push((rank, edge));
            } else {
                onward.entry(edge.from).or_default().push(edge.to);
                self.edges.push(edge);
            }
        }
        rejected
    }

    /// Adds the edges that close no cycle, and forgets the others.
    pub(super) fn offer(&mut self, edges: Vec<Edge>) {
        if !edges.is_empty() {
            self.admit(edges.into_iter().map(|edge| (edge.class, edge)).collect());
        }
    }
}
