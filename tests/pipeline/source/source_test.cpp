#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/socket.h>

#include <semaphore>
#include <thread>

#include "common/descriptor.h"
#include "common/files.h"
#include "pipeline/input/resampler.h"
#include "pipeline/source/gst.h"
#include "pipeline/source/lending_pool.h"
#include "pipeline/source/rate_limit.h"
#include "tests/pipeline/source/clips.h"

namespace spotter::pipeline {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class SourceTest : public ::testing::Test {
 protected:
  std::string clip(int frames, const std::string& name = "clip.mp4") {
    return record(fmt::format("{} ! {} ! mp4mux", test_pattern(frames), kH264), folder.path() / name);
  }
  static std::string failure_of(const std::string& location) {
    return testing::error_of([&] { read_frames({location}); });
  }

  testing::TempFolder folder;
};

// Takes connections on loopback and never answers.
class MuteServer {
 public:
  MuteServer() : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    EXPECT_EQ(bind(socket_.get(), generic, length) | listen(socket_.get(), 8) |
                  getsockname(socket_.get(), generic, &length),
              0);
    port_ = ntohs(address.sin_port);
  }
  std::string uri(const char* scheme) const {
    return fmt::format("{}://me:hunter2@127.0.0.1:{}/x", scheme, port_);
  }
  bool is_called() const {
    pollfd call{socket_.get(), POLLIN};
    return poll(&call, 1, 30000) == 1;
  }

 private:
  Descriptor socket_;
  int port_ = 0;
};

TEST_F(SourceTest, AFileWaitsForASlowReaderAndLosesNothing) {
  Source source({clip(12)});
  for (int index = 0; index < 12; ++index) {
    std::this_thread::sleep_for(5ms);
    EXPECT_LE(source.counts().decoded, index + 2);
    const FrameStamp stamp = source.next().value().stamp;
    EXPECT_EQ(stamp.index, index);
    EXPECT_NEAR(stamp.pts_ns, index * 1e9 / 30, 1e6);
  }
  EXPECT_FALSE(source.next());
  EXPECT_FALSE(source.live());
  EXPECT_EQ(source.counts().dropped, 0);
  EXPECT_NEAR(source.duration_ns(), 4e8, 1e6);
  EXPECT_EQ(source.frame_rate(), 30);
}

TEST_F(SourceTest, ALiveSourceKeepsOnlyItsNewestFrameAndCountsTheRest) {
  Source source({.location = "gst:videotestsrc is-live=true num-buffers=20 ! video/x-raw,framerate=500/1",
                 .reconnect = false});
  for (int tries = 0; source.counts().decoded < 20 && tries < 3000; ++tries)
    std::this_thread::sleep_for(10ms);
  EXPECT_EQ(source.next().value().stamp.index, 19);
  EXPECT_FALSE(source.next());
  EXPECT_TRUE(source.live());
  EXPECT_EQ(source.counts().dropped, 19);
}

TEST_F(SourceTest, ALiveSourceLetsItsReaderFallOneFrameBehind) {
  Source source({.location = "gst:videotestsrc is-live=true num-buffers=2 ! video/x-raw,framerate=500/1",
                 .reconnect = false});
  for (int tries = 0; source.counts().decoded < 2 && tries < 3000; ++tries) std::this_thread::sleep_for(10ms);
  EXPECT_EQ(source.next().value().stamp.index, 0);
  EXPECT_EQ(source.next().value().stamp.index, 1);
  EXPECT_EQ(source.counts().dropped, 0);
}

TEST_F(SourceTest, TellsOfEachItemInOrder) {
  std::counting_semaphore<> news(0);
  Source source({clip(3)}, [&] { news.release(); });
  std::string seen;
  while (!seen.ends_with("e") && news.try_acquire_for(30s)) {
    const SourceItem item = source.poll().value();
    const auto* event = std::get_if<SourceEvent>(&item);
    seen += event ? "udex"[static_cast<int>(event->kind)] : 'F';
  }
  EXPECT_EQ(seen, "uFFFe");
}

TEST_F(SourceTest, ALoopKeepsCountingAndRestartsTheClock) {
  const auto frames = read_frames({.location = clip(3), .loop = true}, 8);
  EXPECT_EQ(frames.at(7).stamp.index, 7);
  EXPECT_EQ(frames[7].stamp.epoch, 2);
  EXPECT_EQ(frames[7].stamp.pts_ns, frames[1].stamp.pts_ns);
}

TEST_F(SourceTest, RealtimeIsNeverFasterThanTheFile) {
  const SourceOptions options{.location = clip(10), .realtime = true};
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(read_frames(options).back().stamp.index, 9);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 290ms);
}

TEST_F(SourceTest, MaxFpsPicksEvenlySpacedFrames) {
  for (const std::string& file :
       {clip(12), record(test_pattern(12) + " ! jpegenc ! avimux", folder.path() / "a.avi")}) {
    std::vector<std::int64_t> indices;
    for (const Frame& frame : read_frames({.location = file, .max_fps = 10}))
      indices.push_back(frame.stamp.index);
    EXPECT_THAT(indices, ::testing::ElementsAre(0, 3, 6, 9)) << file;
  }
}

TEST(RateLimit, HoldsTheAverageAndForgivesJitter) {
  const auto admitted = [](double fps, std::int64_t jitter_ns) {
    RateLimit limit(10);
    int count = 0;
    for (int i = 0; i < 10 * fps; ++i) count += limit.admits(std::llround(i * 1e9 / fps) + i % 2 * jitter_ns);
    return count;
  };
  for (const double fps : {11, 12, 15, 25, 60}) EXPECT_NEAR(admitted(fps, 0), 100, 1) << fps;
  EXPECT_EQ(admitted(10, -20'000'000), 100);
}

TEST_F(SourceTest, GoesOnWhenTheSizeChanges) {
  std::string joined;
  for (const Size size : {Size{320, 240}, Size{640, 360}}) {
    const std::string part =
        fmt::format("{} ! {} ! video/x-h264,stream-format=byte-stream", test_pattern(3, size), kH264);
    joined += read_file(record(part, folder.path() / "part.h264"), 1 << 20);
  }
  const auto frames = read_frames({folder.write("both.h264", joined)});
  ASSERT_EQ(frames.size(), 6);
  EXPECT_EQ(frames[2].format.stored, (Size{320, 240}));
  EXPECT_EQ(frames[3].format.stored, (Size{640, 360}));
  EXPECT_GT(frames[5].stamp.pts_ns, frames[2].stamp.pts_ns);
}

TEST_F(SourceTest, ReadsManyCodecsAndIgnoresSound) {
  const std::string sound = "audiotestsrc num-buffers=3 ! vorbisenc ! mux. ";
  for (const auto& [description, frames] : std::vector<std::pair<std::string, size_t>>{
           {sound + test_pattern(3) + " ! vp8enc deadline=1 ! webmmux name=mux", 3},
           {test_pattern(3) + " ! avenc_mpeg4 ! avimux", 3},
           {test_pattern(3) + " ! " + kH264 + " ! mpegtsmux", 3},
           {test_pattern(1) + " ! jpegenc", 1},
           {test_pattern(1, {33, 17}, "format=RGB") + " ! pngenc", 1}}) {
    EXPECT_EQ(read_frames({record(description, folder.path() / "any")}).size(), frames) << description;
  }
}

TEST_F(SourceTest, TheDecodersOwnBufferArrivesUncopied) {
  // FFmpeg pads its rows. A copy would have tight ones.
  const auto file =
      record(fmt::format("{} ! {} ! mp4mux", test_pattern(5, {208, 120}), kH264), folder.path() / "a");
  const Frame last = read_frames({.location = file, .hardware_decoding = false}).at(4);
  EXPECT_GT(last.components[0].row_stride, 208);
}

TEST_F(SourceTest, LentPicturesStayAsTheyWereWhileTheDecoderGoesOn) {
  const auto file = record(
      "videotestsrc pattern=ball num-buffers=40 ! video/x-raw,format=I420,width=208,height=120 ! "
      "x264enc bframes=2 ref=3 threads=1 ! mp4mux",
      folder.path() / "a");
  const auto copied =
      read_frames({"gst:filesrc location=" + file + " ! qtdemux ! avdec_h264 direct-rendering=false"});
  for (const int threads : {1, 3}) {
    Source source({.location = file, .decoder_threads = threads, .hardware_decoding = false});
    std::vector<Frame> kept;  // the others go back to the decoder
    while (auto frame = source.next()) {
      if (frame->stamp.index % 3 == 0) kept.push_back(*frame);
    }
    ASSERT_EQ(kept.size(), 14);
    for (const Frame& frame : kept) EXPECT_TRUE(to_rgb(frame) == to_rgb(copied.at(frame.stamp.index)));
  }
}

TEST_F(SourceTest, ANameIsNeverReadAsAPipeline) {
  const std::string name = "é 100% ! fakesink name='x'.mp4";
  std::filesystem::rename(clip(2), folder.path() / name);
  EXPECT_EQ(read_frames({.location = name, .base_folder = folder.path()}).size(), 2);
  const std::string uri = adopt_text(gst_filename_to_uri((folder.path() / name).c_str(), nullptr));
  EXPECT_EQ(read_frames({uri}).size(), 2);
  EXPECT_EQ(source_file({uri}), folder.path() / name);
  EXPECT_THAT(failure_of("videotestsrc ! videoconvert"),
              HasSubstr("Start a pipeline description with \"gst:\""));
}

TEST_F(SourceTest, BadSourcesGetCauseAndCure) {
  EXPECT_THAT(failure_of("nowhere.mp4"), HasSubstr("nowhere.mp4: no such file"));
  EXPECT_THAT(failure_of(folder.path()), HasSubstr("is a folder"));
  EXPECT_THAT(failure_of(folder.write("empty.mp4", "")), HasSubstr("is empty"));
  EXPECT_THAT(failure_of(folder.write("notes.mp4", std::string(500, 'a'))),
              AllOf(HasSubstr("notes.mp4: "), HasSubstr("whole video")));
  EXPECT_THAT(failure_of(folder.write("cut.mp4", read_file(clip(9), 1 << 20).substr(0, 900))),
              HasSubstr("cut or damaged"));
  EXPECT_THAT(failure_of(record("audiotestsrc num-buffers=3 ! wavenc", folder.path() / "a.wav")),
              HasSubstr("no video"));
  EXPECT_THAT(failure_of("gopher://127.0.0.1/x"), HasSubstr("no GStreamer plug-in reads this URI"));
  EXPECT_THAT(failure_of("gst:nosuchsrc"), AllOf(HasSubstr("\"nosuchsrc\""), HasSubstr("install")));
  EXPECT_THAT(failure_of("gst:videotestsrc ! appsink"), HasSubstr("with no sink"));
  EXPECT_THAT(failure_of("gst:videotestsrc ! capssetter replace=true join=false caps=video/x-made-up"),
              HasSubstr("gstreamer1.0-libav"));
  EXPECT_THAT(testing::error_of([] { read_frames({.location = "/dev/video987", .wait_at_start = false}); }),
              HasSubstr("plugged in"));
}

TEST_F(SourceTest, ACutFileFailsHoweverItsThreadsRace) {
  const auto cut = folder.write("cut.mp4", read_file(clip(9), 1 << 20).substr(0, 900));
  for (int i = 0; i < 30; ++i) ASSERT_THAT(failure_of(cut), HasSubstr("cut or damaged"));
}

TEST_F(SourceTest, AMuteCameraMeetsTheDeadline) {
  const MuteServer server;
  for (const char* scheme : {"rtsp", "http"}) {
    const SourceOptions options{
        .location = server.uri(scheme), .wait_at_start = false, .connect_timeout_s = 0.2};
    EXPECT_THAT(testing::error_of([&] { read_frames(options); }),
                AllOf(HasSubstr("no video within 0.2 s"), Not(HasSubstr("hunter2"))));
  }
}

// If stopping waited for the connection, the test would run into its time limit.
TEST_F(SourceTest, StopsInMidConnect) {
  for (const char* scheme : {"rtsp", "http"}) {
    const MuteServer server;
    Source source({.location = server.uri(scheme), .connect_timeout_s = 3600});
    ASSERT_TRUE(server.is_called());
    source.stop();
    EXPECT_FALSE(source.next());
  }
}

TEST(PrintableLocation, HidesCredentialsWhereverCamerasPutThem) {
  EXPECT_EQ(printable_location("rtsp://admin:hunter2@cam:554/a"), "rtsp://***@cam:554/a");
  EXPECT_EQ(printable_location("rtsp://admin:h@n/t er?2@cam/a"), "rtsp://***@cam/a");
  EXPECT_EQ(printable_location("http://cam/video?u=admin&p=hunter2"), "http://cam/video?u=***&p=***");
  EXPECT_EQ(printable_location("rtsp://cam/user=admin_password=hunter2_channel=1"),
            "rtsp://cam/user=admin_password=***");
  EXPECT_EQ(printable_location("gst:rtspsrc location=rtsp://a:b@cam user-pw=\"hun ter\" ! queue"),
            "gst:rtspsrc location=rtsp://***@cam user-pw=*** ! queue");
  EXPECT_EQ(printable_location("clips/me@home?.mp4"), "clips/me@home?.mp4");
  for (const char* bad : {"rtsp://admin:hun/ter2@127.0.0.1/a", "gst:fakesrc password=ter2"}) {
    EXPECT_THAT(testing::error_of([&] { check_source({bad}); }), Not(HasSubstr("ter2")));
  }
}

TEST(LendingPool, ShrinksAgainAfterAStall) {
  start_gstreamer();
  const auto pool = make_lending_pool();
  const GstPtr<GstCaps> caps(gst_caps_from_string("video/x-raw,format=GRAY8,width=16,height=16"));
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, caps.get(), 16 * 16, 0, 0);
  ASSERT_TRUE(gst_buffer_pool_set_config(pool.get(), config) && gst_buffer_pool_set_active(pool.get(), TRUE));

  std::array<GstBuffer*, 10> stalled{};
  int freed = 0;
  const auto count = [](gpointer total, GstMiniObject*) { ++*static_cast<int*>(total); };
  for (GstBuffer*& picture : stalled) {
    ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), &picture, nullptr), GST_FLOW_OK);
    gst_mini_object_weak_ref(GST_MINI_OBJECT(picture), count, &freed);
  }
  for (GstBuffer* picture : stalled) gst_buffer_unref(picture);
  EXPECT_EQ(freed, 0);
  for (int frame = 0; frame < 400; ++frame) {
    ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), stalled.data(), nullptr), GST_FLOW_OK);
    gst_buffer_unref(stalled[0]);
  }
  EXPECT_EQ(freed, 10);
  gst_buffer_pool_set_active(pool.get(), FALSE);
}

TEST(GStreamerLog, LeavesOutOnlyTheComplaintOfAStoppingCamera) {
  start_gstreamer();
  GstEvent* end = gst_event_new_eos();
  ::testing::internal::CaptureStderr();
  gst_event_set_seqnum(end, GST_SEQNUM_INVALID);
  gst_event_get_seqnum(nullptr);
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("gst_event_get_seqnum"), Not(HasSubstr("gst_event_set_seqnum"))));
  gst_event_unref(end);
}

}  // namespace
}  // namespace spotter::pipeline
