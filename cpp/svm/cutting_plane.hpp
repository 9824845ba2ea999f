// The cutting-plane method (after Chung, Cohen, Sompolinsky & Lee 2018): keep a working set of
// anchors, solve its dual exactly from the previous factorisation, ask every manifold for its worst
// point (eq 54), and add those that are violated. Anchors leave when their weight reaches 0, so
// there are at most N + P + 1 of them.
//
// It needs nothing from a manifold but worst points. It ends after finitely many rounds on clouds
// and samples; on a curved manifold the gap tends to 0.
#pragma once

#include "svm/search.hpp"

namespace softmanifold {

// Returns when the search is over, or when rounding stops all progress.
// It also gives up on a working set of more than `most_anchors`.
void run_cutting_plane(Search& search, Index most_anchors = std::numeric_limits<Index>::max());

}  // namespace softmanifold
