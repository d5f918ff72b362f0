// The little that the server needs from the OS. weft itself has no I/O.

#ifndef WEFT_EXAMPLES_LOOPBACK_H_
#define WEFT_EXAMPLES_LOOPBACK_H_

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>
#endif

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/log/absl_check.h"

struct Datagram {
  int port;  // The sender's.
  std::string text;
};

// A UDP socket on 127.0.0.1. Any thread may use it.
class Socket {
 public:
  // Zero takes any free port.
  explicit Socket(int port = 0) {
#ifdef _WIN32
    WSADATA data;
    WSAStartup(MAKEWORD(2, 2), &data);
#endif
    socket_ = socket(AF_INET, SOCK_DGRAM, 0);
    sockaddr_in address = Address(port);
    socklen_t size = sizeof(address);
    ABSL_CHECK_EQ(bind(socket_, Generic(address), size), 0) << "port " << port;
    getsockname(socket_, Generic(address), &size);
    port_ = ntohs(address.sin_port);
  }
  Socket(const Socket&) = delete;
#ifdef _WIN32
  ~Socket() { closesocket(socket_); }
#else
  ~Socket() { close(socket_); }
#endif

  int port() const { return port_; }

  void Send(int port, std::string_view text) const {
    sockaddr_in to = Address(port);
    sendto(socket_, text.data(), static_cast<int>(text.size()), 0, Generic(to),
           sizeof(to));
  }

  // Blocks. The text is empty after an error.
  Datagram Receive() const {
    constexpr int kMaxBytes = 1024;
    std::string text(kMaxBytes, '\0');
    sockaddr_in from = {};
    socklen_t size = sizeof(from);
    const auto received =
        recvfrom(socket_, text.data(), kMaxBytes, 0, Generic(from), &size);
    text.resize(received > 0 ? received : 0);
    return {ntohs(from.sin_port), text};
  }

 private:
  static sockaddr_in Address(int port) {
    sockaddr_in address = {};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(static_cast<uint16_t>(port));
    return address;
  }
  static sockaddr* Generic(sockaddr_in& address) {
    return reinterpret_cast<sockaddr*>(&address);
  }

  decltype(socket(0, 0, 0)) socket_;
  int port_;
};

#endif  // WEFT_EXAMPLES_LOOPBACK_H_
