"""Routes of rewards."""

from fastapi import APIRouter

routers: list[APIRouter] = []
