#include "base/file.h"
#include "formats/safetensors.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using Strings = std::vector<std::string>;

class Restore : public testing::Test {
 protected:
  static Graph make_graph() {
    Graph graph;
    for (const char* name : {"a/w", "a/b", "c/w"}) graph.scope().variable(name, {}, nn::zeros());
    return graph;
  }

  static NamedTensors tensors(const std::map<std::string, double>& values) {
    NamedTensors named;
    for (const auto& [name, value] : values) named[name] = Tensor::scalar(value);
    return named;
  }

  Numbers values() const {
    Numbers found;
    for (const Variable& variable : session.graph().scope().variables())
      found.push_back(session.get(variable).item());
    return found;
  }

  Session session{make_graph()};
};

TEST_F(Restore, IsAllOrNothingAndReportsEveryName) {
  NamedTensors given = tensors({{"a/w", 1}, {"x", 2}, {"y", 3}});
  given["c/w"] = floats({2}, {1, 2});
  EXPECT_ERROR(DataError, session.restore(given),
               "\n  missing: a/b\n  unused: x, y\n  c/w has shape [], but its tensor has [2]");
  EXPECT_ERROR(DataError, session.restore(given, {.partial = true}), "c/w has shape []");
  EXPECT_EQ(values(), (Numbers{0, 0, 0}));

  given.erase("c/w");
  const RestoreReport report = session.restore(given, {.partial = true});
  EXPECT_EQ(report.restored, Strings{"a/w"});
  EXPECT_EQ(report.missing, (Strings{"a/b", "c/w"}));
  EXPECT_EQ(report.unused, (Strings{"x", "y"}));
  EXPECT_EQ(values(), (Numbers{1, 0, 0}));
}

TEST_F(Restore, MapsNamesByPrefixStripAndIgnore) {
  const NamedTensors layer = tensors({{"w", 1}, {"b", 2}});
  EXPECT_ERROR(DataError, session.restore(layer, {.partial = true}), "try the prefix \"a\"");
  session.restore({layer, {.prefix = "a"}});
  session.restore({layer, {.prefix = "c/", .ignore = {"b"}}});
  EXPECT_EQ(values(), (Numbers{1, 2, 1}));
  session.restore({tensors({{"old/w", 7}, {"other", 0}}), {.prefix = "c", .strip = "old"}});
  session.restore({tensors({{"a/b", 8}, {"a/w", 9}}), {.ignore = {"*/w"}}});
  EXPECT_EQ(values(), (Numbers{1, 8, 7}));
  EXPECT_ERROR(ArgumentError,
               session.restore(Weights(session.weights()).then({layer, {.strip = "typo"}})),
               "strip: no tensor in the given tensors matches \"typo\"");
  EXPECT_ERROR(ArgumentError, session.restore({session.weights(), {.ignore = {"d/w"}}}),
               "ignore: no tensor or variable matches \"d/w\"");
}

TEST_F(Restore, AChainIsWholeTogetherAndItsLaterPartsWin) {
  const Folder folder;
  const Weights first(folder.write_npz("first.npz", tensors({{"a/w", 1}, {"a/b", 2}})));
  const Weights second(
      folder.write("second", formats::encode_safetensors(tensors({{"a/b", 3}, {"c/w", 4}}))));
  EXPECT_ERROR(DataError, session.restore(first), "first.npz and the variables do not match");
  session.restore(first.then(second));
  EXPECT_EQ(values(), (Numbers{1, 3, 4}));
  EXPECT_ERROR(DataError, Weights(folder.write("cut", read_file(folder / "second").substr(0, 30))),
               "cut: the file is cut short");
  EXPECT_ERROR(MissingFileError, Weights(folder.path()), "weights.safetensors");
  EXPECT_ERROR(DataError,
               Weights(folder.write(
                   "new", formats::encode_safetensors({}, {{"covey_session_format", "2"}}))),
               "upgrade Covey");
}

TEST(SavedSession, GoesOnWithTheBitsOfOneThatWasNeverStopped) {
  const Folder folder;
  const Training training;
  const Session unbroken(training.graph, {.seed = 7});
  training.step(unbroken, 0, 3);
  unbroken.save(folder / "state.safetensors");
  training.step(unbroken, 3, 6);

  const Training again;
  const Session resumed(again.graph,
                        {.seed = 7, .start_from = Weights(folder / "state.safetensors")});
  again.step(resumed, 3, 6);
  EXPECT_TRUE(same_bits(resumed.weights(), unbroken.weights()));
}

}  // namespace
}  // namespace covey::test
