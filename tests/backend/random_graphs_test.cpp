#include "support/random_graph.h"

namespace covey::test {
namespace {

TEST(RandomGraphs, GiveTheSameBitsWithAndWithoutFusionAndReuse) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    const RandomGraph graph(seed);
    const NamedTensors plain = graph.outcome({.fuse = false, .reuse_buffers = false}, 1);
    ASSERT_TRUE(same_bits(graph.outcome({.fuse = true, .reuse_buffers = false}, 1), plain));
    ASSERT_TRUE(same_bits(graph.outcome({.fuse = false, .reuse_buffers = true}, 2), plain));
    ASSERT_TRUE(same_bits(graph.outcome({}, 5), plain));
  }
}

}  // namespace
}  // namespace covey::test
