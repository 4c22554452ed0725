// A camera for the tests: gst-rtsp-server on loopback. tests/support/rtsp.py drives it.
//
//   rtsp_server PORT PIPELINE [USER PASSWORD]
//
// Serves rtsp://127.0.0.1:PORT/camera and prints the port, which may be given as 0. Each client gets a
// pipeline of its own. SIGUSR1 ends all sessions, and the server goes on.

#include <glib-unix.h>
#include <gst/rtsp-server/rtsp-server.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>

namespace {

void require_password(GstRTSPServer* server, GstRTSPMediaFactory* factory, const char* user,
                      const char* password) {
  gst_rtsp_media_factory_add_role(factory, "viewer", GST_RTSP_PERM_MEDIA_FACTORY_ACCESS, G_TYPE_BOOLEAN, TRUE,
                                  GST_RTSP_PERM_MEDIA_FACTORY_CONSTRUCT, G_TYPE_BOOLEAN, TRUE, nullptr);
  GstRTSPAuth* auth = gst_rtsp_auth_new();
  gst_rtsp_auth_set_supported_methods(auth, GST_RTSP_AUTH_DIGEST);
  gst_rtsp_auth_add_digest(
      auth, user, password,
      gst_rtsp_token_new(GST_RTSP_TOKEN_MEDIA_FACTORY_ROLE, G_TYPE_STRING, "viewer", nullptr));
  gst_rtsp_server_set_auth(server, auth);
}

gboolean end_sessions(gpointer server) {
  gst_rtsp_server_client_filter(
      GST_RTSP_SERVER(server),
      [](GstRTSPServer*, GstRTSPClient*, gpointer) { return GST_RTSP_FILTER_REMOVE; }, nullptr);
  return G_SOURCE_CONTINUE;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 5) {
    std::fputs("usage: rtsp_server PORT PIPELINE [USER PASSWORD]\n", stderr);
    return 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  gst_init(nullptr, nullptr);
  GstRTSPServer* server = gst_rtsp_server_new();
  gst_rtsp_server_set_address(server, "127.0.0.1");
  gst_rtsp_server_set_service(server, argv[1]);

  GstRTSPMediaFactory* factory = gst_rtsp_media_factory_new();
  gst_rtsp_media_factory_set_launch(factory, argv[2]);
  GstRTSPAddressPool* udp_ports = gst_rtsp_address_pool_new();
  gst_rtsp_address_pool_add_range(udp_ports, "127.0.0.1", "127.0.0.1", 20000, 29999, 0);
  gst_rtsp_media_factory_set_address_pool(factory, udp_ports);
  if (argc == 5) require_password(server, factory, argv[3], argv[4]);
  gst_rtsp_mount_points_add_factory(gst_rtsp_server_get_mount_points(server), "/camera", factory);

  if (gst_rtsp_server_attach(server, nullptr) == 0) return 1;
  g_unix_signal_add(SIGUSR1, end_sessions, server);
  std::printf("%d\n", gst_rtsp_server_get_bound_port(server));
  std::fflush(stdout);
  g_main_loop_run(g_main_loop_new(nullptr, FALSE));
}
