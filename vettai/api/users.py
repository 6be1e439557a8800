"""Routes of users."""

from fastapi import APIRouter

routers: list[APIRouter] = []
