// The commands of the program. Each takes its own name as `argv[0]`, and returns an exit status.
#pragma once
#include "base/error.h"

int server_command(int argc, char **argv);
int client_command(int argc, char **argv);
int cluster_command(int argc, char **argv);
int keeper_client_command(int argc, char **argv);
int proxy_command(int argc, char **argv);
